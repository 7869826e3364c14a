#include "model/hca/wqe_parser.h"

#include "hcasim/card/limits.h"
#include "hcasim/ib/headers.h"

namespace hcasim::model {

using incident::Flaw;

WqeParser::WqeParser(const std::uint8_t* wqe, Service service, SendRequest& request)
    : service(service), request(request), wqe_(wqe) {
    static_cast<SendFields&>(request) = {};
    request.segments.clear();
    request.data.clear();
}

void WqeParser::parse(std::uint32_t claimed, std::uint32_t at_hand) {
    size_ = claimed;
    request.fail_over(claimed == 0 || claimed > at_hand ? truncated() : find_flaw());
}

Flaw WqeParser::find_flaw() {
    if (!is_allowed()) {
        return {Flaw::Reason::foreign_opcode};
    }
    if (!parse_own_segments() || !parse_remote_segments()) {
        return truncated();
    }
    if (request.is_local()) {
        return {};
    }
    const Flaw flaw = parse_data();
    return flaw.reason != Flaw::Reason::none ? flaw : check_length();
}

bool WqeParser::is_allowed() const {
    switch (request.opcode) {
        case card::Opcode::nop:
        case card::Opcode::send:
        case card::Opcode::send_immediate:
            return true;
        case card::Opcode::write:
        case card::Opcode::write_immediate:
        case card::Opcode::bind_window:
        case card::Opcode::fast_register:
        case card::Opcode::local_invalidate:
            return service != Service::ud;
        case card::Opcode::send_invalidate:
        case card::Opcode::read:
        case card::Opcode::compare_swap:
        case card::Opcode::fetch_add:
            return service == Service::rc || service == Service::xrc_initiator;
        default:
            return false;
    }
}

bool WqeParser::parse_remote_segments() {
    if (request.is_local() || card::is_send(request.opcode)) {
        return true;
    }
    card::RemoteAddressSegment remote{};
    card::AtomicSegment atomic{};
    if (!take(remote) || (card::is_atomic(request.opcode) && !take(atomic))) {
        return false;
    }
    request.remote_address = remote.address.get();
    request.rkey = remote.rkey.get();
    request.swap_or_add = atomic.swap_or_add.get();
    request.compare = atomic.compare.get();
    return true;
}

Flaw WqeParser::parse_data() {
    while (position_ < size_) {
        const auto segment = load<card::DataSegment>(wqe_ + position_);
        if (!segment.is_inline()) {
            const std::uint32_t length = length_of(segment.byte_count.get());
            length_ += length;
            request.segments.push_back({segment.address.get(), length, segment.lkey.get(), false});
            position_ += sizeof segment;
            continue;
        }
        const std::uint32_t length = segment.byte_count.get() & ~card::inline_flag;
        length_ += length;
        // libmlx4 writes an SGE of no length as inline data.
        if (request.expects_response()) {
            return length > 0 ? Flaw{Flaw::Reason::inline_response, length}
                              : Flaw{Flaw::Reason::empty_response_sge, request.segments.size()};
        }
        position_ += card::inline_header_bytes;
        request.segments.push_back({request.data.size(), length, 0, true});
        if (size_ - position_ < length) {
            return truncated();
        }
        request.data.insert(request.data.end(), wqe_ + position_, wqe_ + position_ + length);
        position_ = card::ceil_div(position_ + length, card::wqe_unit) * card::wqe_unit;
    }
    return {};
}

Flaw WqeParser::check_length() {
    namespace limits = card::limits;
    if (service == Service::ud && length_ > ib::max_payload_size) {
        return {Flaw::Reason::long_datagram, length_, ib::max_payload_size};
    }
    if (length_ > limits::max_message_bytes) {
        return {Flaw::Reason::long_message, length_, limits::max_message_bytes};
    }
    if (request.opcode == card::Opcode::read && request.segments.size() > limits::max_sge_rd) {
        return {Flaw::Reason::many_read_sges, request.segments.size(), limits::max_sge_rd};
    }
    if (card::is_atomic(request.opcode) && length_ != sizeof(std::uint64_t)) {
        return {Flaw::Reason::atomic_length, length_, sizeof(std::uint64_t)};
    }
    request.length = static_cast<std::uint32_t>(length_);
    return {};
}

}  // namespace hcasim::model
