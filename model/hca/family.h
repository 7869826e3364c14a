// What differs between the families of adapters: the bytes of their queues and doorbells. The blocks, and the
// kernel's own queues, work with the plain structs of this file. All bytes may come from a program, and are
// not trusted.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string_view>

#include "hcasim/card/events.h"
#include "hcasim/card/work.h"
#include "hcasim/parameters.h"
#include "hcasim/probe.h"
#include "model/transport/send_request.h"

namespace hcasim::model {

class SendRingReader;
class WqeFetch;

// What the first bytes of a send WQE say. An mlx4 names the QP and the counter only in a BlueFlame copy.
struct WqeHead {
    static constexpr std::uint32_t size = 16;

    std::uint32_t qpn = 0;
    std::uint16_t counter = 0;
    std::uint32_t bytes = 0;
    bool signalled = false;
    bool owner = false;  // an mlx4's

    std::uint32_t chunks() const { return std::max(card::ceil_div(bytes, card::wqe_chunk), 1U); }
};

struct Arming {
    std::uint32_t number = 0;  // of the CQ or the EQ
    std::uint32_t consumer_index = 0;
    std::optional<card::ArmCommand> command{};  // without one, it only reports the index
    std::uint32_t sequence = 0;                 // a CQ's
};

// What a store to the adapter means.
struct Ringing {
    enum class Kind : std::uint8_t { nothing, send, blueflame_part, cq, eq };

    Kind kind = Kind::nothing;
    std::uint32_t uar = 0;
    WqeHead wqe{};
    Arming arming{};
};

struct RegisterWrite {
    std::uint64_t offset = 0;  // in the BAR
    std::uint32_t size = 0;
    std::array<std::uint8_t, 8> bytes{};

    template <typename Doorbell>
    static RegisterWrite of(std::uint64_t offset, const Doorbell& doorbell) {
        RegisterWrite write{offset, sizeof doorbell};
        std::memcpy(write.bytes.data(), &doorbell, sizeof doorbell);
        return write;
    }
};

struct CompletionEntry {
    enum class Kind : std::uint8_t { send, receive, resize };
    enum class Framing : std::uint8_t { infiniband, roce_v1, udp_ipv6, udp_ipv4 };
    static constexpr std::uint32_t largest_slot = 128;

    Kind kind = Kind::send;
    card::Opcode opcode = card::Opcode::nop;  // of a receive, that of the request that consumed it
    card::Syndrome syndrome = card::Syndrome::none;
    std::uint32_t qpn = 0;
    std::optional<std::uint32_t> srqn{};
    std::uint16_t wqe_index = 0;
    std::uint32_t byte_count = 0;
    std::uint32_t immediate = 0;
    bool has_grh = false;
    std::uint32_t source_qpn = 0;
    std::uint16_t source_lid = 0;
    std::uint8_t service_level = 0;
    Framing framing = Framing::infiniband;
    std::optional<std::uint64_t> timestamp{};
    const std::uint8_t* payload = nullptr;  // if the CQE is to carry it

    bool is_error() const { return syndrome != card::Syndrome::none; }
    bool is_xrc_receive() const { return kind == Kind::receive && (qpn & card::xrc_target_flag) != 0; }
};

struct EventEntry {
    static constexpr std::uint32_t largest_slot = 64;

    card::EventType type = card::EventType::completion;
    std::uint32_t number = 0;  // of the CQ, QP or SRQ
    bool is_port_active = false;
};

// A SEND on a UD QP with one data segment, as the kernel posts it.
struct KernelDatagram {
    static constexpr std::uint32_t stride = 128;

    std::uint32_t qpn = 0;
    std::uint32_t uar = 0;
    std::uint32_t index = 0;  // counts the queue's posts
    std::uint32_t slots = 0;
    AddressPath path;
    std::uint32_t remote_qpn = 0;
    std::uint32_t qkey = 0;
    card::DataSegment data{};
};

class Family {
public:
    struct Traits {
        std::string_view name;
        std::uint64_t bar_bytes;
        std::uint32_t cqe_bytes;  // a slot may be twice as large, and then ends with the CQE
        std::uint32_t eqe_bytes;
        bool counts_chunks;  // a send ring is indexed by chunks, and not by WQEs
        Evidence::Kind wqe_evidence;
        Evidence::Kind cqe_evidence;
    };

    explicit Family(const Traits& traits) : traits(traits) {}
    virtual ~Family() = default;

    virtual Ringing decode_store(std::uint64_t offset, const std::uint8_t* bytes,
                                 std::uint32_t size) const = 0;
    virtual RegisterWrite arm_cq(std::uint32_t uar, const Arming& arming) const = 0;
    virtual RegisterWrite arm_eq(const Arming& arming) const = 0;

    virtual WqeHead head_of(const std::uint8_t* wqe) const = 0;
    // `size` bytes of the WQE are at hand, and at least its head.
    virtual void parse_wqe(const std::uint8_t* wqe, std::uint32_t size, Service service,
                           SendRequest& request) const = 0;
    virtual std::unique_ptr<SendRingReader> make_ring_reader(WqeFetch& fetch,
                                                             const config::HcaParameters& hca) const = 0;
    // Fills in the WQE's slot, and returns its doorbell.
    virtual RegisterWrite build_wqe(const KernelDatagram& datagram, std::uint8_t* slot) const = 0;

    // An entry is valid if it has the `owner` that its place in the ring calls for.
    virtual void encode_cqe(const CompletionEntry& entry, bool owner, std::uint8_t* slot,
                            std::uint32_t size) const = 0;
    virtual std::optional<CompletionEntry> decode_cqe(const std::uint8_t* slot, std::uint32_t size,
                                                      bool owner) const = 0;
    virtual void encode_eqe(const EventEntry& entry, bool owner, std::uint8_t* slot) const = 0;
    virtual std::optional<EventEntry> decode_eqe(const std::uint8_t* slot, bool owner) const = 0;
    // A ring of any kind that is filled with this byte has no valid entry of that owner.
    virtual std::uint8_t unused_fill(bool owner) const = 0;

    const Traits traits;
};

const Family& mlx4_family();
const Family& mlx5_family();

inline const Family& family_of(const config::Parameters& parameters) {
    return parameters.device.family == "mlx5" ? mlx5_family() : mlx4_family();
}

}  // namespace hcasim::model
