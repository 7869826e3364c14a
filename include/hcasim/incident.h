// What the model and the kernel stand-in saw go wrong, as plain facts. Whether one is a mistake, and what to
// say about it, is for the observer. Nothing may flow back: an incident never changes a time.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "hcasim/card/work.h"
#include "hcasim/probe.h"

namespace hcasim {

namespace incident {

// A QP, or an SRQ, anywhere in the fabric.
struct Queue {
    std::uint16_t lid = 0;
    std::uint32_t number = 0;
};

// What the QP that sent a packet was set to. No wire carries it.
struct Sender {
    std::uint16_t mtu = 0;
    std::uint8_t pkey_index = 0;
    std::uint8_t max_rd_atomic = 0;
    // With a READ or atomic: how many of them that QP is entitled, and ready, to have in flight.
    std::uint8_t reads_due = 0;
};

// A packet of `request`, or of the answer to it, had no effect.
struct PacketLost {
    enum class Reason : std::uint8_t {
        injected,
        port_down,
        unknown_lid,
        wrong_gid,
        unknown_qp,
        other_transport,
        qp_not_ready,  // `expected` is the QP's ibv_qp_state
        wrong_qkey,
        psn_ahead,   // of the first that the QP expects
        psn_behind,  // likewise, so it passes for a duplicate
        too_long,    // `given` is its payload, and `expected` the port's MTU
        wrong_pkey,  // `expected` is the QP's index in the P_Key table
    };

    Reason reason = Reason::injected;
    RequestId request = RequestId::none;
    Queue destination;
    bool reliable = false;
    bool is_response = false;
    std::uint32_t given = 0;
    std::uint32_t expected = 0;
    Sender sender{};
};

struct ReceiverNotReady {
    RequestId request = RequestId::none;
    Queue receiver;
    bool reliable = false;
    bool uses_srq = false;
};

// A requester begins the wait that an RNR NAK asked for.
struct RnrWait {
    Queue qp;
    Time length{};
};

struct ReceiveTooShort {
    RequestId request = RequestId::none;
    RequestId receive = RequestId::none;
    bool datagram = false;
    bool is_whole = false;  // or more packets follow
    std::uint64_t message_bytes = 0;
    std::uint64_t receive_bytes = 0;
};

// A responder found a request invalid.
struct InvalidRequest {
    enum class Reason : std::uint8_t { too_many_reads, misaligned_atomic, wrong_mtu, wrong_xrc_srq, other };

    Reason reason = Reason::other;
    RequestId request = RequestId::none;
    Queue responder;
    std::uint64_t address = 0;
    std::uint32_t mtu = 0;
    std::uint32_t max_dest_rd_atomic = 0;
    bool reliable = true;
    Sender sender{};
};

// A responder serves a READ or atomic only because the others that are due do not happen to overlap it.
struct ReadsBeyondDepth {
    RequestId request = RequestId::none;
    Queue responder;
    std::uint32_t max_dest_rd_atomic = 0;
    Sender sender;
};

struct AccessRefused {
    enum class Reason : std::uint8_t {
        unknown_key,
        stale_key,  // it was valid once
        other_pd,
        other_qp,
        window_as_lkey,
        outside_region,
        region_lacks_right,
        qp_lacks_right,
    };

    Reason reason = Reason::unknown_key;
    RequestId request = RequestId::none;
    Queue qp;
    std::uint32_t right = 0;  // one of ibv_access_flags, or 0 for a local read
    std::uint32_t key = 0;
    std::uint64_t address = 0;
    std::uint64_t length = 0;
    std::uint64_t region_address = 0;
    std::uint64_t region_length = 0;
};

// A request could not bind, invalidate or register a key.
struct KeyRefused {
    enum class Action : std::uint8_t { bind, invalidate, invalidate_for_peer, fast_register };
    enum class Reason : std::uint8_t {
        unknown_key,
        other_pd,
        other_kind,
        other_qp,
        other_tag,  // `other_key` is the one that is valid
        in_use,     // likewise
        zero_based,
        empty_range,
        unprivileged,
        bad_pages,
        // These are about the region of a bind, whose lkey is `other_key`.
        unknown_region,
        region_in_other_pd,
        region_lacks_bind,
        region_lacks_write,
        outside_region,
    };

    Reason reason = Reason::unknown_key;
    std::uint32_t key = 0;
    std::uint32_t other_key = 0;
    std::uint64_t address = 0;
    std::uint64_t length = 0;
    std::uint64_t region_address = 0;
    std::uint64_t region_length = 0;
    Action action = Action::bind;
    RequestId request = RequestId::none;
    Queue qp{};
};

// The host did not answer a read of a request's data, or, with no request, of a QP's send queue.
struct DmaFailed {
    RequestId request = RequestId::none;
    Queue qp;
};

// What a requester itself found wrong with a request, or with its answer.
struct Flaw {
    enum class Reason : std::uint8_t {
        none,  // the cause lies elsewhere, and was reported from there
        foreign_opcode,
        truncated_wqe,
        inline_response,
        empty_response_sge,
        path_of_other_pd,
        long_message,
        long_datagram,
        many_read_sges,
        atomic_length,
        response_length,
        response_kind,
    };

    Reason reason = Reason::none;
    std::uint64_t given = 0;
    std::uint64_t expected = 0;  // or the limit
};

// A send request ended with an error other than a flush.
struct RequestFailed {
    RequestId request = RequestId::none;
    card::Opcode opcode = card::Opcode::nop;
    card::Syndrome syndrome = card::Syndrome::none;
    bool datagram = false;
    Queue peer;
    std::uint32_t mtu = 0;
    std::uint32_t max_rd_atomic = 0;
    std::uint8_t retry_count = 0;
    std::uint8_t rnr_retry = 0;
    std::uint8_t timeout = 0;
    std::uint32_t peer_mtu = 0;  // once the peer has answered
    Flaw flaw{};
};

// A receive ended with an error other than a flush, over the message of `request`.
struct ReceiveFailed {
    RequestId request = RequestId::none;
    RequestId receive = RequestId::none;
    card::Syndrome syndrome = card::Syndrome::none;
};

// The first send or receive that a QP has flushed since it stopped.
struct Flushed {
    RequestId request = RequestId::none;
    Queue qp;
    std::uint8_t state = 0;
    bool by_command = false;  // or by an error, which was reported
};

// A QP's doorbell was rung before RTS, and is lost.
struct EarlyDoorbell {
    Queue qp;
    std::uint8_t state = 0;
};

struct CqOverrun {
    RequestId request = RequestId::none;
    Queue cq;
    std::uint32_t entries = 0;  // as the program was told
};

// The driver returned ENOMEM from a post.
struct PostRefused {
    enum class Reason : std::uint8_t { full, full_of_unsignalled, too_many_sges, inline_too_long };

    Reason reason = Reason::full;
    WorkQueue kind = WorkQueue::send;
    Queue queue;
    std::uint64_t wr_id = 0;
    std::uint64_t asked = 0;
    std::uint32_t granted = 0;
};

// After a refusal, the program took a completion, so it knows how to make room.
struct RoomMade {
    Queue queue;
};

// States are those of ibv_qp_state, and masks those of ibv_qp_attr_mask.
struct TransitionRefused {
    Queue qp;
    std::uint8_t from = 0;
    std::uint8_t to = 0;
    bool exists = true;
    std::uint32_t missing = 0;
    std::uint32_t surplus = 0;
};

// A QP was given a path that names an empty entry of the GID table, or on Ethernet no GID at all.
struct GidRefused {
    Queue qp;
    bool ethernet = false;
    bool global = false;
    std::uint8_t index = 0;
    std::uint32_t gids = 0;
};

struct LockedMemoryExceeded {
    std::uint16_t lid = 0;
    std::uint64_t wanted = 0;
    std::uint64_t locked = 0;
    std::uint64_t limit = 0;
};

struct UnmappedBufferUsed {
    RequestId request = RequestId::none;
    std::uint16_t lid = 0;
    bool written = false;
    std::uint32_t key = 0;
    std::uint64_t region_address = 0;
    std::uint64_t region_length = 0;
};

// A DMA was for pinned pages that the simulator can no longer reach, though a card would.
struct MemoryUnreachable {
    std::uint16_t lid = 0;
    bool written = false;
    bool program_ended = false;
    std::uint64_t address = 0;  // as the program knows it
    std::uint64_t length = 0;
};

struct BufferChanged {
    RequestId request = RequestId::none;
    std::uint64_t address = 0;
    std::uint64_t length = 0;
};

// The rest are found in a run that hangs.

// A thread waits for an event that this CQ will not send.
struct SilentCq {
    Queue cq;
    std::uint32_t entries = 0;
    std::uint32_t events_read = 0;
    bool armed = false;
    bool solicited_only = false;
};

// A thread waits in the destruction of an object.
struct EventsOwed {
    int node = 0;
    bool asynchronous = false;
    std::uint32_t read = 0;
    std::uint32_t acknowledged = 0;  // not known of asynchronous events
};

// The QP is not yet in RTS, or it is and has no timeout.
struct StuckSends {
    Queue qp;
    std::uint32_t count = 0;
    std::uint8_t state = 0;
};

// Something failed or was cut short that a correct program may also meet, as when a library probes a limit.
struct Setback {
    std::uint16_t lid = 0;
    std::string cause;  // its name in docs/diagnoses.md
    std::string what;   // a sentence without a full stop
};

}  // namespace incident

using Incident =
    std::variant<incident::PacketLost, incident::ReceiverNotReady, incident::RnrWait,
                 incident::ReceiveTooShort, incident::InvalidRequest, incident::AccessRefused,
                 incident::RequestFailed, incident::CqOverrun, incident::PostRefused, incident::RoomMade,
                 incident::TransitionRefused, incident::GidRefused, incident::LockedMemoryExceeded,
                 incident::UnmappedBufferUsed, incident::BufferChanged, incident::SilentCq,
                 incident::EventsOwed, incident::StuckSends, incident::Setback, incident::ReadsBeyondDepth,
                 incident::KeyRefused, incident::DmaFailed, incident::ReceiveFailed, incident::Flushed,
                 incident::EarlyDoorbell, incident::MemoryUnreachable>;

// One DMA of payload.
struct Transfer {
    RequestId request = RequestId::none;
    std::uint16_t lid = 0;
    bool writes = false;
    std::uint32_t mpt_index = 0;
    std::uint64_t bus_address = 0;
    std::uint32_t size = 0;
};

// A buffer that a send request names, at the moment of the post.
struct Loan {
    RequestId request = RequestId::none;
    std::uint16_t lid = 0;
    std::uint64_t address = 0;  // as the program knows it
    bool is_first = true;       // of its request
    std::uint64_t bus_address = 0;
    std::uint32_t size = 0;
};

class IncidentSink {
public:
    virtual ~IncidentSink() = default;

    virtual void report(const Incident& incident) = 0;

    // These are no incidents, but let the host's side find some. They come only while `follows_requests`.
    virtual void note_loan(const Loan& /*loan*/) {}
    virtual void note_transfer(const Transfer& /*transfer*/) {}
    virtual void note_send_finished(RequestId /*request*/, bool /*succeeded*/) {}

    bool follows_requests = false;
};

}  // namespace hcasim
