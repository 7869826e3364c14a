#include "model/transport/responder.h"

#include <algorithm>

#include "hcasim/card/limits.h"

namespace hcasim::model {

void Responder::start(std::uint32_t first_psn, std::uint32_t mtu) {
    psns_ = PsnSpace(first_psn);
    mtu_ = mtu;
}

Responder::Verdict Responder::judge(const ib::Headers& headers) {
    const std::int64_t packet = psns_.packet_of(headers.psn, expected_);
    if (headers.transport == ib::Transport::uc) {
        // After a loss, UC gives up that message and starts afresh with the next.
        if (packet != expected_ || ib::starts_message(headers.operation)) {
            abandon_message();
        }
        expected_ = packet;
    } else if (packet < expected_) {
        return Verdict::duplicate;
    } else if (packet > expected_) {
        return nak_sent_ ? Verdict::ignore : Verdict::out_of_sequence;
    }
    return continues_properly(headers) ? Verdict::execute : Verdict::invalid;
}

bool Responder::continues_properly(const ib::Headers& headers) {
    const ib::Operation operation = headers.operation;
    const std::uint32_t size = headers.payload_size;
    const bool last = ib::ends_message(operation);
    if (ib::starts_message(operation)) {
        if (arriving_ != Arriving::nothing || headers.length > card::limits::max_message_bytes) {
            return false;
        }
        message_ = {0, headers.address, headers.rkey, headers.length};
    } else if (arriving_ != (ib::is_send(operation) ? Arriving::send : Arriving::write)) {
        return false;
    }
    if (last ? size > mtu_ : size != mtu_) {
        return false;
    }
    if (ib::is_write(operation)) {
        const std::uint32_t left = message_.length - message_.offset;
        return last ? size == left : size < left;
    }
    if (ib::is_send(operation)) {
        return true;
    }
    return read_slots_used_ < read_slots_ &&
           (!ib::is_atomic(operation) || headers.address % sizeof(std::uint64_t) == 0);
}

Response Responder::response_to(const ib::Headers& headers, std::int64_t packet) const {
    Response response;
    response.packet = packet;
    response.msn = msn_;
    if (headers.operation == ib::Operation::read_request) {
        response.kind = Response::Kind::read;
        response.address = headers.address;
        response.rkey = headers.rkey;
        response.length = headers.length;
    } else if (ib::is_atomic(headers.operation)) {
        response.kind = Response::Kind::atomic;
    }
    return response;
}

Response Responder::accept(const ib::Headers& headers) {
    nak_sent_ = false;
    message_.offset += headers.payload_size;
    if (ib::ends_message(headers.operation)) {
        arriving_ = Arriving::nothing;
        msn_ = (msn_ + 1) & ib::psn_mask;
    } else {
        arriving_ = ib::is_send(headers.operation) ? Arriving::send : Arriving::write;
    }
    Response response = response_to(headers, expected_);
    expected_ += packets_for(response.length, mtu_);
    response.holds_slot = response.kind != Response::Kind::acknowledge;
    read_slots_used_ += response.holds_slot ? 1 : 0;
    return response;
}

Response Responder::accept_atomic(const ib::Headers& headers, std::uint64_t original) {
    if (atomic_results_.size() == saved_atomics) {
        atomic_results_.pop();
    }
    atomic_results_.push({expected_, original});
    Response response = accept(headers);
    response.original = original;
    return response;
}

Response Responder::refuse(std::uint8_t syndrome) {
    nak_sent_ = true;
    Response response;
    response.syndrome = syndrome;
    response.packet = expected_;
    response.msn = msn_;
    return response;
}

// A READ runs again, but an atomic must not: it gets the answer that it got before.
std::optional<Response> Responder::repeat(const ib::Headers& headers) {
    Response response = response_to(headers, psns_.packet_of(headers.psn, expected_));
    switch (response.kind) {
        case Response::Kind::acknowledge:
            return headers.ack_request ? std::optional(response) : std::nullopt;
        case Response::Kind::read:
            if (response.packet + packets_for(response.length, mtu_) > expected_) {
                return std::nullopt;
            }
            forget_responses_from(response.packet);
            return response;
        case Response::Kind::atomic:
            break;
    }
    for (std::size_t index = 0; index < atomic_results_.size(); ++index) {
        if (atomic_results_[index].first == response.packet) {
            response.original = atomic_results_[index].second;
            forget_responses_from(response.packet);
            return response;
        }
    }
    return std::nullopt;
}

// The requester has gone back to `packet`, and will ask again for all that follows.
void Responder::forget_responses_from(std::int64_t packet) {
    while (!owed_.empty() && owed_.back().packet + packets_for(owed_.back().length, mtu_) > packet) {
        read_slots_used_ -= owed_.pop_back().holds_slot ? 1 : 0;
    }
}

Response Responder::step(ib::Headers& headers) {
    ++leaving_;
    Response& rest = owed_.front();
    describe(rest, headers);
    if (rest.length <= mtu_) {
        return owed_.pop();
    }
    Response part = rest;
    part.length = mtu_;
    part.holds_slot = false;
    rest.first = false;
    rest.address += mtu_;
    rest.length -= mtu_;
    ++rest.packet;
    return part;
}

void Responder::describe(const Response& response, ib::Headers& headers) const {
    using ib::Operation;
    headers.psn = psns_.psn_of(response.packet);
    headers.syndrome = response.syndrome;
    headers.msn = response.msn;
    headers.original = response.original;
    headers.payload_size = std::min(response.length, mtu_);
    if (response.kind != Response::Kind::read) {
        headers.operation =
            response.kind == Response::Kind::atomic ? Operation::atomic_acknowledge : Operation::acknowledge;
    } else if (response.length <= mtu_) {
        headers.operation = response.first ? Operation::read_response_only : Operation::read_response_last;
    } else {
        headers.operation = response.first ? Operation::read_response_first : Operation::read_response_middle;
    }
}

void Responder::on_transmitted(bool held_slot) {
    --leaving_;
    read_slots_used_ -= held_slot ? 1 : 0;
}

Response Responder::abort(const Response& failed, std::uint8_t syndrome) {
    forget_responses_from(INT64_MIN);
    Response nak = refuse(syndrome);
    nak.packet = failed.packet;
    nak.request = failed.request;
    return nak;
}

}  // namespace hcasim::model
