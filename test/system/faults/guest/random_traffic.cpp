// The client makes OPERATIONS random requests, drawn from SEED (both from the environment), over many RC QPs.
// After each round both ends check every byte, the order, and that each completion came exactly once.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <utility>

#include "test/kit/endpoint.h"
#include "test/system/faults/guest/random_plan.h"

namespace guest {
namespace {

constexpr std::size_t arena_size = std::size_t{random_qps} * (operations_per_round + 1) * slot_size;

std::uint64_t number_from_environment(const char* name, std::uint64_t otherwise) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::strtoull(text, nullptr, 0) : otherwise;
}

EndpointOptions traffic_options() {
    EndpointOptions options;
    options.cq_entries = 2 * random_qps * operations_per_round;
    options.has_channel = true;
    return options;
}

struct Connection {
    // What the two ends tell each other.
    struct Card {
        std::uint32_t qpn = 0;
        std::uint32_t psn = 0;
        std::uint32_t rkey = 0;
        std::uint32_t window_key = 0;
        std::uint64_t slots = 0;
    };

    std::uint8_t* slot(std::size_t index) const { return slots + index * slot_size; }

    RandomPlan plan;
    ibv_qp* qp = nullptr;
    ibv_mw* window = nullptr;
    std::uint8_t* slots = nullptr;  // the last holds the atomics' word
    bool window_is_bound = false;
    Card peer{};
    std::vector<Operation> round{};
    std::deque<std::uint32_t> due{};  // the operations whose completions must come, in order
};

class Traffic {
public:
    Traffic(const std::string& server, std::uint64_t seed)
        : is_client_(!server.empty()), control_(traffic_options()) {
        control_.meet(server);
        auto* arena = static_cast<std::uint8_t*>(
            mmap(nullptr, arena_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        REQUIRE(region_ = ibv_reg_mr(control_.pd, arena, arena_size, kit::all_access | IBV_ACCESS_MW_BIND));
        for (std::uint32_t index = 0; index < random_qps; ++index) {
            connections_.push_back({RandomPlan(seed, index)});
            open(connections_.back(), arena + index * (arena_size / random_qps));
        }
        exchange_cards();
    }

    ~Traffic() {
        for (const Connection& connection : connections_) {
            REQUIRE(ibv_dealloc_mw(connection.window) == 0 && ibv_destroy_qp(connection.qp) == 0);
        }
        REQUIRE(ibv_dereg_mr(region_) == 0);
    }
    Traffic(const Traffic&) = delete;
    Traffic& operator=(const Traffic&) = delete;

    void run_round() {
        for (Connection& connection : connections_) {
            prepare(connection);
        }
        control_.barrier();
        // Receives come while the first sends are on their way, so that some of those meet an RNR NAK.
        usleep(is_client_ ? 0 : 20);
        for (std::uint32_t index = 0; index < operations_per_round; ++index) {
            for (Connection& connection : connections_) {
                is_client_ ? post_send(connection, index) : post_receive(connection, index);
            }
        }
        take_completions();
        control_.barrier();
        for (const Connection& connection : connections_) {
            check_bytes(connection);
        }
        ibv_wc surplus{};
        REQUIRE(ibv_poll_cq(control_.cq, 1, &surplus) == 0);
    }

private:
    void open(Connection& connection, std::uint8_t* slots) {
        REQUIRE(connection.qp = kit::create_qp(
                    control_.pd, control_.cq, IBV_QPT_RC,
                    {operations_per_round, operations_per_round, most_pieces, most_pieces, most_inline}));
        REQUIRE(connection.window = ibv_alloc_mw(control_.pd, IBV_MW_TYPE_2));
        connection.slots = slots;
    }

    void exchange_cards() {
        std::vector<Connection::Card> cards;
        for (const Connection& connection : connections_) {
            // Close to the end of their space, so that PSNs wrap.
            const auto psn = static_cast<std::uint32_t>(0xffffff - 40 * cards.size());
            cards.push_back({connection.qp->qp_num, psn, region_->rkey, connection.window->rkey,
                             reinterpret_cast<std::uint64_t>(connection.slots)});
        }
        const auto size = static_cast<std::uint32_t>(cards.size() * sizeof cards[0]);
        std::memcpy(control_.buffer, cards.data(), size);
        control_.post_receive(size, size);
        control_.post(IBV_WR_SEND, 0, size);
        REQUIRE(next_completion().status == IBV_WC_SUCCESS && next_completion().status == IBV_WC_SUCCESS);
        for (std::size_t index = 0; index < cards.size(); ++index) {
            std::memcpy(&connections_[index].peer, control_.buffer + size + index * sizeof cards[0],
                        sizeof cards[0]);
            connect(connections_[index], index, cards[index].psn);
        }
    }

    void connect(const Connection& connection, std::size_t index, std::uint32_t psn) const {
        ibv_qp_attr set = kit::attributes_towards(control_.peer.lid, connection.peer.qpn);
        set.path_mtu = static_cast<ibv_mtu>(IBV_MTU_256 + index % 5);
        set.rq_psn = connection.peer.psn;
        set.sq_psn = psn;
        set.max_rd_atomic = set.max_dest_rd_atomic = 1 << index % 4 * 4 / 3;
        REQUIRE(kit::bring_up(connection.qp, set) == 0);
    }

    // What this end's slot holds before the operation, or after it.
    std::vector<std::uint8_t> image(const Operation& operation, bool after) const {
        const bool is_source = is_client_ != operation.fetches();
        return (is_client_ ? operation.local : operation.remote)
            .image(is_source || after ? operation.message : std::vector<std::uint8_t>{});
    }

    void describe_bind(const Connection& connection, ibv_send_wr& request) const {
        request.bind_mw = {
            connection.window,
            connection.window->rkey,
            {region_, reinterpret_cast<std::uint64_t>(connection.slots), 64, IBV_ACCESS_REMOTE_READ}};
    }

    void prepare(Connection& connection) {
        connection.round = connection.plan.next_round();
        for (std::uint32_t index = 0; index < operations_per_round; ++index) {
            const Operation& operation = connection.round[index];
            const std::vector<std::uint8_t> bytes = image(operation, false);
            std::copy(bytes.begin(), bytes.end(), connection.slot(index));
            if (is_client_ ? (operation.flags & IBV_SEND_SIGNALED) != 0 : operation.takes_receive()) {
                connection.due.push_back(index);
            }
        }
        if (!is_client_ && !std::exchange(connection.window_is_bound, true)) {
            ibv_send_wr request{};
            ibv_send_wr* refused = nullptr;
            request.opcode = IBV_WR_BIND_MW;
            request.send_flags = IBV_SEND_SIGNALED;
            describe_bind(connection, request);
            REQUIRE(ibv_post_send(connection.qp, &request, &refused) == 0);
            REQUIRE(next_completion().status == IBV_WC_SUCCESS);
        }
    }

    void post_send(const Connection& connection, std::uint32_t index) const {
        const Operation& operation = connection.round[index];
        std::vector<ibv_sge> list = operation.local.list(connection.slot(index), region_->lkey);
        ibv_send_wr request{};
        request.wr_id = index;
        request.sg_list = list.data();
        request.num_sge = static_cast<int>(list.size());
        request.opcode = operation.opcode;
        request.send_flags = operation.flags;
        request.imm_data = operation.immediate;
        if (operation.opcode == IBV_WR_SEND_WITH_INV || operation.opcode == IBV_WR_LOCAL_INV) {
            request.invalidate_rkey =
                operation.is_local() ? connection.window->rkey : connection.peer.window_key;
        } else if (operation.opcode == IBV_WR_BIND_MW) {
            describe_bind(connection, request);
        } else if (operation.is_atomic()) {
            request.wr.atomic = {connection.peer.slots + std::uint64_t{operations_per_round} * slot_size,
                                 operation.compare_or_add, operation.swap, connection.peer.rkey};
        } else if (!operation.is_send()) {
            request.wr.rdma = {
                connection.peer.slots + std::uint64_t{index} * slot_size + operation.remote.pieces[0].offset,
                connection.peer.rkey};
        }
        ibv_send_wr* refused = nullptr;
        REQUIRE(ibv_post_send(connection.qp, &request, &refused) == 0);
    }

    void post_receive(const Connection& connection, std::uint32_t index) const {
        const Operation& operation = connection.round[index];
        std::vector<ibv_sge> list = operation.remote.list(connection.slot(index), region_->lkey);
        ibv_recv_wr request{index, nullptr, list.data(),
                            operation.is_send() ? static_cast<int>(list.size()) : 0};
        ibv_recv_wr* refused = nullptr;
        REQUIRE(!operation.takes_receive() || ibv_post_recv(connection.qp, &request, &refused) == 0);
    }

    ibv_wc next_completion() const {
        ibv_wc completion{};
        for (bool armed = false; ibv_poll_cq(control_.cq, 1, &completion) == 0; armed = !armed) {
            ibv_cq* cq = nullptr;
            void* context = nullptr;
            REQUIRE((armed ? ibv_get_cq_event(control_.channel, &cq, &context)
                           : ibv_req_notify_cq(control_.cq, 0)) == 0);
            ibv_ack_cq_events(control_.cq, armed ? 1 : 0);
        }
        return completion;
    }

    void take_completions() {
        const auto awaits = [](const Connection& connection) { return !connection.due.empty(); };
        while (std::any_of(connections_.begin(), connections_.end(), awaits)) {
            const ibv_wc completion = next_completion();
            const auto found =
                std::find_if(connections_.begin(), connections_.end(),
                             [&](const Connection& each) { return each.qp->qp_num == completion.qp_num; });
            REQUIRE(completion.status == IBV_WC_SUCCESS);
            REQUIRE(found != connections_.end() && !found->due.empty() &&
                    found->due.front() == completion.wr_id);
            found->due.pop_front();
            check_completion(*found, completion);
        }
    }

    void check_completion(Connection& connection, const ibv_wc& completion) const {
        const Operation& operation = connection.round[completion.wr_id];
        // The bytes must be there by now, and not only by the end of the round.
        const std::vector<std::uint8_t> bytes = image(operation, true);
        REQUIRE(std::equal(bytes.begin(), bytes.end(), connection.slot(completion.wr_id)));
        REQUIRE((is_client_ && !operation.fetches()) || completion.byte_len == operation.message.size());
        if (is_client_) {
            return;
        }
        const bool invalidates = operation.opcode == IBV_WR_SEND_WITH_INV;
        const bool has_immediate = !invalidates && operation.opcode != IBV_WR_SEND;
        REQUIRE(completion.opcode == (operation.is_send() ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM));
        // The GRH flag means nothing on an RC QP, and on an mlx5 a payload in the CQE may lie over it.
        REQUIRE((completion.wc_flags & ~unsigned{IBV_WC_GRH}) ==
                (invalidates ? unsigned{IBV_WC_WITH_INV} : 0U) +
                    (has_immediate ? unsigned{IBV_WC_WITH_IMM} : 0U));
        REQUIRE(!has_immediate || completion.imm_data == operation.immediate);
        REQUIRE(!invalidates || completion.invalidated_rkey == connection.window->rkey);
        connection.window_is_bound = connection.window_is_bound && !invalidates;
    }

    void check_bytes(const Connection& connection) const {
        for (std::uint32_t index = 0; index < operations_per_round; ++index) {
            const std::vector<std::uint8_t> bytes = image(connection.round[index], true);
            REQUIRE(std::equal(bytes.begin(), bytes.end(), connection.slot(index)));
        }
        const std::uint64_t counter = connection.plan.counter();
        REQUIRE(is_client_ ||
                std::memcmp(connection.slot(operations_per_round), &counter, sizeof counter) == 0);
    }

    bool is_client_;
    Endpoint control_;
    ibv_mr* region_ = nullptr;
    std::vector<Connection> connections_;
};

}  // namespace
}  // namespace guest

GUEST_CASE(random_traffic) {
    const std::uint64_t wanted = guest::number_from_environment("OPERATIONS", 10'000);
    guest::Traffic traffic(argument, guest::number_from_environment("SEED", 1));
    std::uint64_t done = 0;
    for (; done < wanted; done += std::uint64_t{guest::random_qps} * guest::operations_per_round) {
        traffic.run_round();
    }
    guest::report("operations", static_cast<std::int64_t>(done));
}
