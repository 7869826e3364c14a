// A send request as the transport sees it, once its WQE has been parsed.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "hcasim/card/work.h"
#include "hcasim/firmware.h"
#include "hcasim/incident.h"
#include "hcasim/platform/pool.h"
#include "hcasim/time.h"
#include "model/transport/segments.h"

namespace hcasim::model {

constexpr card::Syndrome syndrome_of(incident::Flaw::Reason reason) {
    using Reason = incident::Flaw::Reason;
    switch (reason) {
        case Reason::foreign_opcode:
        case Reason::truncated_wqe:
        case Reason::inline_response:
        case Reason::empty_response_sge:
        case Reason::path_of_other_pd:
            return card::Syndrome::local_qp_operation;
        case Reason::long_message:
        case Reason::long_datagram:
        case Reason::many_read_sges:
        case Reason::atomic_length:
            return card::Syndrome::local_length;
        case Reason::response_length:
        case Reason::response_kind:
            return card::Syndrome::bad_response;
        case Reason::none:
            break;
    }
    return card::Syndrome::none;
}

// What a bind, an invalidation or a fast registration asks for.
struct KeyChange {
    std::uint32_t key = 0;
    std::uint32_t region_key = 0;  // a bind's
    std::uint32_t access = 0;
    std::uint64_t address = 0;
    std::uint64_t length = 0;
    bool is_type_2 = false;
    bool is_zero_based = false;
    BusAddress page_list = 0;  // this and the next for a fast registration
    std::uint32_t log_page_size = 0;
};

struct SendFields {
    card::Opcode opcode = card::Opcode::nop;
    // Set by the parser or by a later stage. Such a request fails once all before it have completed.
    card::Syndrome error = card::Syndrome::none;
    incident::Flaw flaw;
    bool signalled = false;
    bool solicited = false;
    bool fenced = false;
    bool strongly_ordered = false;
    std::uint32_t immediate = 0;
    std::uint32_t length = 0;

    std::uint64_t remote_address = 0;
    std::uint32_t rkey = 0;
    std::uint64_t swap_or_add = 0;
    std::uint64_t compare = 0;
    std::uint32_t xrc_srqn = 0;

    AddressPath path;  // this and the next three for UD only
    std::optional<std::uint32_t> path_pd;
    std::uint32_t remote_qpn = 0;
    std::uint32_t qkey = 0;

    std::uint32_t number = 0;     // counts the queue's WQEs from 0
    std::uint16_t wqe_index = 0;  // what its CQE says
    bool is_answered_in_cqe = false;
    std::int64_t first_packet = 0;  // counts the queue's packets from 0
    std::int64_t end_packet = 0;
    bool ends_batch = false;  // the last of the WQEs that reached the adapter together
    bool executing = false;   // a local operation that has started but not ended
    Time ready{};             // for probes only

    void fail_over(const incident::Flaw& found) {
        flaw = found;
        error = syndrome_of(found.reason);
    }
    bool failed() const { return error != card::Syndrome::none; }
    bool expects_response() const { return opcode == card::Opcode::read || card::is_atomic(opcode); }
    bool is_local() const { return !card::is_send(opcode) && !card::is_write(opcode) && !expects_response(); }
};

struct SendRequest : SendFields {
    Segments segments;
    // Inline data, or a response that goes into the CQE.
    std::vector<std::uint8_t> data;
    KeyChange key_change;
};

using SendRequestPtr = Pool<SendRequest>::Handle;

}  // namespace hcasim::model
