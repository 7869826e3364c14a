// Has the exercise connect in both ways, and tries each connection with a SEND in each direction and a READ.
#include <algorithm>
#include <array>

#include "exercise.h"
#include "frame.h"

namespace lab {
namespace {

constexpr std::uint16_t cm_port = 7471;
constexpr std::uint32_t size = 5000;  // more than one packet
constexpr std::int64_t patience_ns = 100'000'000;

bool succeeds(ibv_cq* cq) {
    ibv_wc completion{};
    for (const std::int64_t deadline = now_ns() + patience_ns; now_ns() < deadline;
         sleep_until(now_ns() + 10'000)) {
        if (ibv_poll_cq(cq, 1, &completion) == 1) {
            return completion.status == IBV_WC_SUCCESS;
        }
    }
    return false;
}

// Both ends run the same steps. Each step returns whether it worked at both.
class Trial {
public:
    Trial(const Peer& peer, ibv_qp* qp) : peer_(peer), qp_(qp), own_mark_(server_name().empty() ? 's' : 'c') {
        outgoing().fill(own_mark_);
        region_ = qp != nullptr ? ibv_reg_mr(qp->pd, bytes_.data(), sizeof bytes_,
                                             IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ)
                                : nullptr;
    }
    Trial(const Trial&) = delete;
    Trial& operator=(const Trial&) = delete;
    ~Trial() {
        if (region_ != nullptr) {
            ibv_dereg_mr(region_);
        }
    }

    bool is_ready() const {
        ibv_qp_attr attributes{};
        ibv_qp_init_attr made{};
        return at_both_ends(region_ != nullptr && ibv_query_qp(qp_, &attributes, IBV_QP_STATE, &made) == 0 &&
                            attributes.qp_state == IBV_QPS_RTS);
    }

    bool sends() {
        ibv_sge landing = piece(incoming());
        ibv_recv_wr receive{0, nullptr, &landing, 1};
        ibv_recv_wr* refused = nullptr;
        return at_both_ends(ibv_post_recv(qp_, &receive, &refused) == 0) &&
               at_both_ends(post(IBV_WR_SEND, piece(outgoing())) && succeeds(qp_->recv_cq) &&
                            holds_others_bytes());
    }

    bool reads() {
        incoming().fill(0);
        peer_.send(std::to_string(piece(outgoing()).addr));
        peer_.send(std::to_string(region_->rkey));
        const std::uint64_t address = std::stoull(peer_.receive());
        const auto rkey = static_cast<std::uint32_t>(std::stoul(peer_.receive()));
        return at_both_ends(post(IBV_WR_RDMA_READ, piece(incoming()), address, rkey) && holds_others_bytes());
    }

private:
    using Bytes = std::array<char, size>;

    Bytes& incoming() { return bytes_[0]; }
    Bytes& outgoing() { return bytes_[1]; }
    ibv_sge piece(const Bytes& bytes) const {
        return {reinterpret_cast<std::uintptr_t>(bytes.data()), size, region_->lkey};
    }
    bool holds_others_bytes() {
        return std::count(incoming().begin(), incoming().end(), own_mark_ == 's' ? 'c' : 's') == size;
    }

    bool at_both_ends(bool here) const {
        peer_.send(here ? "yes" : "no");
        return peer_.receive() == "yes" && here;
    }

    bool post(ibv_wr_opcode opcode, ibv_sge data, std::uint64_t address = 0, std::uint32_t rkey = 0) const {
        ibv_send_wr request{};
        request.opcode = opcode;
        request.send_flags = IBV_SEND_SIGNALED;
        request.sg_list = &data;
        request.num_sge = 1;
        request.wr.rdma = {address, rkey};
        ibv_send_wr* refused = nullptr;
        return ibv_post_send(qp_, &request, &refused) == 0 && succeeds(qp_->send_cq);
    }

    const Peer& peer_;
    ibv_qp* qp_;
    char own_mark_;
    std::array<Bytes, 2> bytes_{};
    ibv_mr* region_ = nullptr;
};

void judge(const Peer& peer, const std::string& way, ibv_qp* qp) {
    Trial trial(peer, qp);
    const bool is_ready = trial.is_ready();
    const bool sends = is_ready && trial.sends();
    const bool reads = sends && trial.reads();
    if (!server_name().empty()) {
        expect(is_ready, way + ", both QPs are ready to send");
        expect(sends, way + ", a SEND arrives in each direction");
        expect(reads, way + ", each end can READ from the other");
    }
}

ibv_qp* by_hand(const Peer& peer) {
    return connect_by_hand([&](const std::string& text) {
        peer.send(text);
        return peer.receive();
    });
}

}  // namespace

void be_server(const Device& /*device*/, const Peer& client) {
    judge(client, "by hand", by_hand(client));
    bool has_listened = false;
    ibv_qp* qp = accept_with_cm(cm_port, [&] {
        has_listened = true;
        client.send("listening");
    });
    if (!has_listened) {
        client.send("");
    }
    judge(client, "with rdma_cm", qp);
}

void be_client(const Device& /*device*/, const Peer& server) {
    std::int64_t began = now_ns();
    ibv_qp* qp = by_hand(server);
    show("by_hand_us", (now_ns() - began) / 1e3);
    judge(server, "by hand", qp);

    const bool is_listening = server.receive() == "listening";
    began = now_ns();
    qp = is_listening ? connect_with_cm(server_name(), cm_port) : nullptr;
    show("with_rdma_cm_us", (now_ns() - began) / 1e3);
    judge(server, "with rdma_cm", qp);
}

}  // namespace lab
