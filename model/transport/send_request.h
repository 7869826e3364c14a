// A send request as the transport sees it, once its WQE has been parsed.
#pragma once

#include <cstdint>
#include <vector>

#include "hcasim/firmware.h"
#include "hcasim/incident.h"
#include "hcasim/mlx4/cqe.h"
#include "hcasim/mlx4/wqe.h"
#include "hcasim/platform/pool.h"
#include "hcasim/time.h"
#include "model/transport/segments.h"

namespace hcasim::model {

constexpr mlx4::Syndrome syndrome_of(incident::Flaw::Reason reason) {
    using Reason = incident::Flaw::Reason;
    switch (reason) {
        case Reason::foreign_opcode:
        case Reason::truncated_wqe:
        case Reason::inline_response:
        case Reason::empty_response_sge:
        case Reason::path_of_other_pd:
            return mlx4::Syndrome::local_qp_operation;
        case Reason::long_message:
        case Reason::long_datagram:
        case Reason::many_read_sges:
        case Reason::atomic_length:
            return mlx4::Syndrome::local_length;
        case Reason::response_length:
        case Reason::response_kind:
            return mlx4::Syndrome::bad_response;
        case Reason::none:
            break;
    }
    return mlx4::Syndrome::none;
}

struct SendFields {
    mlx4::Opcode opcode = mlx4::Opcode::nop;
    // Set by the parser or by a later stage. Such a request fails once all before it have completed.
    mlx4::Syndrome error = mlx4::Syndrome::none;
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
    std::uint32_t path_pd = 0;
    std::uint32_t remote_qpn = 0;
    std::uint32_t qkey = 0;

    std::uint32_t number = 0;       // counts the queue's WQEs from 0
    std::int64_t first_packet = 0;  // counts the queue's packets from 0
    std::int64_t end_packet = 0;
    bool ends_batch = false;  // the last of the WQEs that reached the adapter together
    bool executing = false;   // a local operation that has started but not ended
    Time ready{};             // for probes only

    void fail_over(const incident::Flaw& found) {
        flaw = found;
        error = syndrome_of(found.reason);
    }
    bool failed() const { return error != mlx4::Syndrome::none; }
    bool expects_response() const { return opcode == mlx4::Opcode::read || mlx4::is_atomic(opcode); }
    bool is_local() const { return !mlx4::is_send(opcode) && !mlx4::is_write(opcode) && !expects_response(); }
};

struct SendRequest : SendFields {
    Segments segments;
    // Inline data, or the segment of a local operation.
    std::vector<std::uint8_t> data;
};

using SendRequestPtr = Pool<SendRequest>::Handle;

}  // namespace hcasim::model
