// A round is one life of a device file: commands that build a working connection and others at random, some
// of them spoilt, mixed with spoilt WQEs, rings and journal events, all of which reach the running model.
#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx4-abi.h>

#include <algorithm>
#include <cstring>

#include "hcasim/firmware.h"
#include "hcasim/incident.h"
#include "hcasim/mlx4/doorbell.h"
#include "test/host/fuzz/fuzz.h"
#include "test/host/kernel/rig.h"

namespace hcasim::fuzz {
namespace {

// Places in the memory of the program that the fuzzer plays.
constexpr std::uint64_t command_place = 0x1000;
constexpr std::uint64_t answer_place = 0x2000;
constexpr std::uint64_t records_place = 0x3000;
constexpr std::uint64_t cq_place = 0x4000;
constexpr std::uint64_t srq_place = 0x8000;
constexpr std::uint64_t qp_place = 0xa000;
constexpr std::uint64_t payload_place = 0x10000;
constexpr std::size_t program_bytes = 0x20000;

constexpr std::uint32_t log_ring_slots = 6;
constexpr std::uint32_t log_send_stride = 7;

// A sealed file, under the pid of no process, so that no spoilt address can lead to the fuzzer's own memory.
std::shared_ptr<host::AddressSpace> walled_address_space() {
    host::UniqueFd file(memfd_create("program", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    FUZZ_CHECK(ftruncate(file.get(), program_bytes) == 0 && fcntl(file.get(), F_ADD_SEALS, F_SEAL_GROW) == 0);
    return std::make_shared<host::AddressSpace>(INT32_MAX, std::move(file));
}

template <typename... Parts>
Bytes bytes_of(const Parts&... parts) {
    Bytes bytes;
    (bytes.insert(bytes.end(), reinterpret_cast<const std::uint8_t*>(&parts),
                  reinterpret_cast<const std::uint8_t*>(&parts) + sizeof parts),
     ...);
    return bytes;
}

struct FuzzedNode final : ProbeSink, IncidentSink {
    void record(const Probe& probe) override {
        completions += std::strcmp(probe.stage, "cqe_write") == 0 ? 1 : 0;
    }
    void report(const Incident& /*incident*/) override { ++incidents; }

    std::uint64_t completions = 0;
    std::uint64_t incidents = 0;
    config::Parameters parameters = config::defaults();
    host::BusMemory memory{[this] { return cluster.now(); }, nullptr};
    model::Cluster cluster{parameters, {&memory}, this, this};
    host::Kernel kernel{parameters, cluster, 0, memory, this};
};

class DeviceLife {
public:
    DeviceLife(FuzzedNode& node, Dice& dice, Outcomes& outcomes)
        : node_(node), dice_(dice), outcomes_(outcomes) {}

    void live() {
        spoiling_ = dice_.chance(0.5) ? 0 : 0.1;
        send(IB_USER_VERBS_CMD_GET_CONTEXT, bytes_of(answer_place));
        create_queues();
        connect();
        spoiling_ = 0.7;
        for (int step = 0; step < 100; ++step) {
            const std::uint64_t choice = dice_.below(20);
            choice < 8 ? post() : choice < 10 ? scribble() : choice < 13 ? replay_any() : send_any();
            node_.cluster.run_until(node_.cluster.now() + from_ns(static_cast<double>(dice_.below(3000))));
        }
    }

private:
    void send(std::uint32_t code, Bytes body) {
        Bytes command =
            bytes_of(ib_uverbs_cmd_hdr{code, static_cast<std::uint16_t>(body.size() / 4 + 2), 128});
        if ((code & IB_USER_VERBS_CMD_FLAG_EXTENDED) != 0) {
            body.resize(body.size() / 8 * 8);
            const auto words = static_cast<std::uint16_t>(body.size() / 8);
            const auto driver_words =
                static_cast<std::uint16_t>(std::min<std::uint64_t>(dice_.below(4), words));
            command = bytes_of(ib_uverbs_cmd_hdr{code, static_cast<std::uint16_t>(words - driver_words), 64},
                               ib_uverbs_ex_cmd_hdr{answer_place, driver_words, 8, 0});
        }
        command.insert(command.end(), body.begin(), body.end());
        if (dice_.chance(spoiling_)) {
            spoil(dice_, command.data(), command.size());
        }
        caller_.memory->write(command_place, command.data(), command.size());
        const std::int64_t result = file_->write(caller_, command_place, command.size()).value();
        FUZZ_CHECK(result == static_cast<std::int64_t>(command.size()) || (result < 0 && result > -4096));
        ++outcomes_[result < 0 ? "refused" : "accepted"];
        sent_.emplace_back(code, std::move(body));
    }

    std::uint32_t answer_word(std::uint64_t index) const {
        std::uint32_t word = 0;
        caller_.memory->read(answer_place + 4 * index, &word, sizeof word);
        return word;
    }

    // Handles: 0 the PD, 1 the region, 2 the CQ, 3 the SRQ, 4 the QP.
    void create_queues() {
        send(IB_USER_VERBS_CMD_ALLOC_PD, bytes_of(answer_place));
        send(IB_USER_VERBS_CMD_REG_MR,
             bytes_of(answer_place, payload_place, std::uint64_t{0x8000}, payload_place, 0, 31));
        key_ = answer_word(1);
        send(IB_USER_VERBS_CMD_CREATE_CQ, bytes_of(answer_place, std::uint64_t{0}, 63, 0, -1, 0,
                                                   mlx4_ib_create_cq{cq_place, records_place}));
        send(IB_USER_VERBS_CMD_CREATE_SRQ, bytes_of(answer_place, std::uint64_t{0}, 0, 31, 1, 0,
                                                    mlx4_ib_create_srq{srq_place, records_place + 64}));
        type_ = static_cast<std::uint8_t>(IBV_QPT_RC + (dice_.chance(0.6) ? 0 : 1 + dice_.below(2)));
        const std::uint8_t uses_srq = dice_.chance(0.3) ? 1 : 0;
        const mlx4_ib_create_qp rings{qp_place, records_place + 128, log_ring_slots, log_send_stride, 0, 0,
                                      0};
        send(IB_USER_VERBS_CMD_CREATE_QP,
             bytes_of(answer_place, std::uint64_t{0}, 0, 2, 2, 3, 32, uses_srq != 0 ? 0 : 64, 1, 1, 0,
                      std::array<std::uint8_t, 4>{0, type_, uses_srq, 0}, rings));
        qpn_ = answer_word(1);
    }

    void connect() {
        ib_uverbs_modify_qp request{};
        request.qp_handle = qp_handle;
        request.port_num = request.dest.port_num = request.min_rnr_timer = 1;
        request.dest.dlid = node_.cluster.node(0).firmware(0).query_port().lid;
        request.dest_qp_num = qpn_;
        request.qp_access_flags = 15;
        request.path_mtu = IBV_MTU_1024;
        request.max_rd_atomic = request.max_dest_rd_atomic = request.retry_cnt = request.rnr_retry = 4;
        const auto move_to = [&](ibv_qp_state state, int of_ud, int of_uc, int also_of_rc) {
            request.qp_state = state;
            request.attr_mask =
                IBV_QP_STATE | (type_ == IBV_QPT_UD ? of_ud : of_uc) | (type_ == IBV_QPT_RC ? also_of_rc : 0);
            send(IB_USER_VERBS_CMD_MODIFY_QP, bytes_of(request));
        };
        move_to(IBV_QPS_RESET, 0, 0, 0);
        const Bytes unowned(1U << (log_ring_slots + log_send_stride), 0xff);
        caller_.memory->write(qp_place, unowned.data(), unowned.size());
        posted_ = 0;
        const int port = IBV_QP_PKEY_INDEX | IBV_QP_PORT;
        move_to(IBV_QPS_INIT, port | IBV_QP_QKEY, port | IBV_QP_ACCESS_FLAGS, 0);
        move_to(IBV_QPS_RTR, 0, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
                IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
        move_to(IBV_QPS_RTS, IBV_QP_SQ_PSN, IBV_QP_SQ_PSN,
                IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
    }

    // An earlier command again, or any command with a body of small numbers, such as handles are.
    void send_any() {
        if (dice_.chance(0.4)) {
            const auto [code, body] = sent_[dice_.below(sent_.size())];
            return send(code | (dice_.chance(0.1) ? IB_USER_VERBS_CMD_FLAG_EXTENDED : 0), body);
        }
        if (dice_.chance(0.2)) {
            spoiling_ = 0.05;
            connect();
            spoiling_ = 0.7;
            return;
        }
        Bytes body = dice_.chance(0.7) ? bytes_of(answer_place) : Bytes{};
        for (std::uint64_t left = dice_.below(32); left > 0; --left) {
            const Bytes word = bytes_of(static_cast<std::uint32_t>(dice_.chance(0.5) ? 0 : dice_.below(8)));
            body.insert(body.end(), word.begin(), word.end());
        }
        send(dice_.below(60) | (dice_.chance(0.15) ? IB_USER_VERBS_CMD_FLAG_EXTENDED : 0), body);
    }

    void replay(DriverEvent::Kind kind, std::uint32_t handle, std::uint32_t value,
                const Bytes& bytes = {}) const {
        const Time now = node_.cluster.now();
        Bytes room = bytes;
        room.resize(256);
        file_->replay({kind, static_cast<std::uint16_t>(bytes.size()), 0, handle, value, now, now},
                      room.data(), {});
    }

    void post() {
        constexpr std::uint64_t receives_place = qp_place + (1U << (log_ring_slots + log_send_stride));
        const std::uint64_t slot = posted_ % (1U << log_ring_slots);
        const Bytes receive =
            bytes_of(mlx4::Be32(0x4000), mlx4::Be32(key_), mlx4::Be64(payload_place + 0x4000));
        const mlx4::Be32 receives(posted_ + 1);
        caller_.memory->write(receives_place + slot * receive.size(), receive.data(), receive.size());
        caller_.memory->write(records_place + 128, &receives, sizeof receives);
        replay(DriverEvent::Kind::receive_posted, qp_handle, 0);

        Bytes wqe = plausible_wqe(dice_, type_ == IBV_QPT_UD, payload_place, key_);
        wqe[0] = (posted_++ >> log_ring_slots & 1) != 0 ? 0x80 : 0;
        spoil(dice_, wqe.data(), dice_.chance(0.3) ? wqe.size() : 0);
        caller_.memory->write(qp_place + (slot << log_send_stride), wqe.data(), wqe.size());
        replay(DriverEvent::Kind::send_posted, qp_handle, 0);
        replay(DriverEvent::Kind::mmio_write, qp_handle, mlx4::SendDoorbell::offset,
               bytes_of(mlx4::SendDoorbell::of(qpn_)));
    }

    void scribble() {
        const std::uint64_t place =
            records_place + dice_.below(payload_place - records_place) * dice_.below(2);
        Bytes bytes(256);
        caller_.memory->read(place, bytes.data(), bytes.size());
        spoil(dice_, bytes.data(), bytes.size());
        caller_.memory->write(place, bytes.data(), bytes.size());
    }

    void replay_any() {
        constexpr std::array<std::uint32_t, 6> values = {0, 1, 0x14, 0x20, 4096, 4096 + 256};
        Bytes bytes = plausible_wqe(dice_, false, payload_place, key_);
        std::memcpy(&bytes[4], bytes_of(mlx4::SendDoorbell::of(qpn_)).data(), 3);
        spoil(dice_, bytes.data(), bytes.size());
        bytes.resize(dice_.chance(0.5) ? 64 : dice_.below(257));
        replay(static_cast<DriverEvent::Kind>(dice_.chance(0.4) ? 0 : dice_.below(16)), dice_.below(7),
               dice_.chance(0.8) ? values[dice_.below(values.size())] : dice_.roll(), bytes);
    }

    static constexpr std::uint32_t qp_handle = 4;

    FuzzedNode& node_;
    Dice& dice_;
    Outcomes& outcomes_;
    host::Caller caller_{walled_address_space(), 0, [](int) { return nullptr; }};
    std::shared_ptr<host::File> file_ = node_.kernel.open("uverbs0");
    std::vector<std::pair<std::uint32_t, Bytes>> sent_;
    double spoiling_ = 0;
    std::uint8_t type_ = IBV_QPT_RC;
    std::uint32_t key_ = 0;
    std::uint32_t qpn_ = 0;
    std::uint32_t posted_ = 0;
};

}  // namespace

void fuzz_commands(Dice& dice, Outcomes& outcomes) {
    // SystemC elaborates once, and cannot be taken apart at exit.
    static FuzzedNode& node = *new FuzzedNode;
    node.follows_requests = true;
    DeviceLife(node, dice, outcomes).live();
    // Closing the file releases every pin. The kernel keeps only its event queues.
    FUZZ_CHECK(node.memory.pin_count() <=
               1U + static_cast<std::size_t>(node.parameters.device.completion_vectors));
    outcomes["completions"] = node.completions;
    outcomes["incidents"] = node.incidents;
}

}  // namespace hcasim::fuzz
