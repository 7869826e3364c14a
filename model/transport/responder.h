// The receiving half of a connected QP's transport: whether a request packet is the one that is due, and
// which responses are owed, in order. It keeps no time and moves no data.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "hcasim/ib/headers.h"
#include "hcasim/probe.h"
#include "model/sim/fifo.h"
#include "model/transport/sequence.h"

namespace hcasim::model {

struct Response {
    enum class Kind : std::uint8_t { acknowledge, read, atomic };

    Kind kind = Kind::acknowledge;
    std::uint8_t syndrome = ib::aeth::ack;
    bool holds_slot = false;  // counts against max_dest_rd_atomic until it has left
    bool first = true;
    std::int64_t packet = 0;
    std::uint32_t msn = 0;
    std::uint64_t address = 0;  // this and the next two: what is left of a READ
    std::uint32_t rkey = 0;
    std::uint32_t length = 0;
    std::uint32_t pd = 0;        // in which `rkey` must be valid
    std::uint64_t original = 0;  // an atomic's

    RequestId request = RequestId::none;  // for probes only
    Time ready{};
};

class Responder {
public:
    enum class Verdict : std::uint8_t {
        execute,
        duplicate,
        out_of_sequence,  // the first packet after a gap, which draws a NAK
        ignore,
        invalid,
    };

    // The SEND or WRITE that is arriving.
    struct Message {
        std::uint32_t offset = 0;
        std::uint64_t address = 0;  // this and the next two for a WRITE
        std::uint32_t rkey = 0;
        std::uint32_t length = 0;
    };

    void start(std::uint32_t first_psn, std::uint32_t mtu);
    void set_read_slots(std::uint32_t slots) { read_slots_ = slots; }
    std::uint32_t expected_psn() const { return psns_.psn_of(expected_); }
    // For explanations.
    bool has_accepted_packets() const { return expected_ > 0; }
    bool precedes_first_packet(std::uint32_t psn) const { return psns_.packet_of(psn, expected_) < 0; }

    // May be asked again about a packet that had to wait.
    Verdict judge(const ib::Headers& headers);
    const Message& message() const { return message_; }

    // Each of these ends the handling of a packet. Some return the response that it has earned.
    Response accept(const ib::Headers& headers);
    Response accept_atomic(const ib::Headers& headers, std::uint64_t original);
    Response refuse(std::uint8_t syndrome);
    std::optional<Response> repeat(const ib::Headers& headers);
    void abandon_message() { arriving_ = Arriving::nothing; }

    // Responses must leave in order, so an acknowledgement can go straight out only if nothing is owed.
    bool owes_responses() const { return !owed_.empty() || leaving_ > 0; }
    bool can_step() const { return !owed_.empty(); }
    void owe(const Response& response) { owed_.push(response); }
    // Takes one packet's worth. The caller reports that packet with on_transmitted().
    Response step(ib::Headers& headers);
    void on_transmitted(bool held_slot);
    void describe(const Response& response, ib::Headers& headers) const;
    // For a READ whose memory has gone: the NAK that replaces `failed` and all that was owed.
    Response abort(const Response& failed, std::uint8_t syndrome);

private:
    enum class Arriving : std::uint8_t { nothing, send, write };
    static constexpr std::size_t saved_atomics = 128;

    bool continues_properly(const ib::Headers& headers);
    Response response_to(const ib::Headers& headers, std::int64_t packet) const;
    void forget_responses_from(std::int64_t packet);

    PsnSpace psns_;
    std::uint32_t mtu_ = ib::max_payload_size;
    std::uint32_t read_slots_ = 0;
    std::uint32_t read_slots_used_ = 0;
    std::int64_t expected_ = 0;
    std::uint32_t msn_ = 0;
    bool nak_sent_ = false;
    Arriving arriving_ = Arriving::nothing;
    Message message_;
    Fifo<std::pair<std::int64_t, std::uint64_t>> atomic_results_;  // by packet, for duplicates
    Fifo<Response> owed_;
    std::uint32_t leaving_ = 0;
};

}  // namespace hcasim::model
