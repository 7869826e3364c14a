#include "model/transport/requester.h"

#include <algorithm>

namespace hcasim::model {

namespace {

ib::Operation request_operation(card::Opcode opcode, bool first, bool last) {
    using ib::Operation;
    const auto choose = [&](Operation head, Operation middle, Operation tail, Operation only) {
        if (last) {
            return first ? only : tail;
        }
        return first ? head : middle;
    };
    const auto send = [&](Operation tail, Operation only) {
        return choose(Operation::send_first, Operation::send_middle, tail, only);
    };
    const auto write = [&](Operation tail, Operation only) {
        return choose(Operation::write_first, Operation::write_middle, tail, only);
    };
    switch (opcode) {
        case card::Opcode::send_immediate:
            return send(Operation::send_last_immediate, Operation::send_only_immediate);
        case card::Opcode::send_invalidate:
            return send(Operation::send_last_invalidate, Operation::send_only_invalidate);
        case card::Opcode::write:
            return write(Operation::write_last, Operation::write_only);
        case card::Opcode::write_immediate:
            return write(Operation::write_last_immediate, Operation::write_only_immediate);
        case card::Opcode::read:
            return Operation::read_request;
        case card::Opcode::compare_swap:
            return Operation::compare_swap;
        case card::Opcode::fetch_add:
            return Operation::fetch_add;
        default:
            return send(Operation::send_last, Operation::send_only);
    }
}

card::Syndrome syndrome_of_nak(std::uint8_t nak) {
    switch (nak) {
        case ib::aeth::invalid_request_nak:
            return card::Syndrome::remote_invalid_request;
        case ib::aeth::access_nak:
            return card::Syndrome::remote_access;
        case ib::aeth::operational_nak:
            return card::Syndrome::remote_operation;
        default:
            return card::Syndrome::bad_response;
    }
}

}  // namespace

void Requester::set_limits(const Limits& limits) {
    limits_ = limits;
    retries_left_ = limits.retry_count;
    rnr_retries_left_ = limits.rnr_retry;
}

SendRequest* Requester::find(std::uint32_t wqe) {
    const std::uint32_t index = queue_.empty() ? 0 : wqe - queue_.front()->number;
    return index < queue_.size() ? queue_[index].get() : nullptr;
}

bool Requester::can_step(bool may_start) const {
    if (waiting_for_receiver_ || cursor_ == queue_.size() || queue_[cursor_]->failed()) {
        return false;
    }
    if (cursor_ < started_) {
        return true;
    }
    const SendRequest& request = *queue_[cursor_];
    return may_start && !(request.fenced && reads_ > 0) && !(request.strongly_ordered && cursor_ > 0) &&
           !(request.expects_response() && reads_ >= limits_.read_window) &&
           !(cursor_ > 0 && queue_[cursor_ - 1]->failed()) &&
           sent_ - acknowledged_ + packets_for(request.length, limits_.mtu) < PsnSpace::window;
}

void Requester::post(SendRequestPtr request) {
    const bool reads = request->expects_response();
    queue_.push(std::move(request));
    if (reads) {
        most_reads_due_ = std::max(most_reads_due_, reads_due(limits_.asked_window));
    }
}

std::uint32_t Requester::reads_due(std::uint32_t most) const {
    std::uint32_t due = reads_;
    for (std::size_t index = started_; index < queue_.size() && due < most; ++index) {
        const SendRequest& request = *queue_[index];
        if (request.fenced || request.strongly_ordered || request.failed()) {
            break;
        }
        if (request.expects_response()) {
            ++due;
        } else if (request.length > limits_.mtu) {
            break;  // the READs before it may be over by the time that it has left
        }
    }
    return due;
}

Requester::Step Requester::step() {
    SendRequest& request = *queue_[cursor_];
    if (cursor_ == started_) {
        ++started_;
        reads_ += request.expects_response() ? 1 : 0;
        request.executing = request.is_local();
        request.first_packet = next_;
        request.end_packet = next_ + (request.is_local() ? 0 : packets_for(request.length, limits_.mtu));
    }

    Step step{&request, next_};
    step.offset = static_cast<std::uint32_t>(next_ - request.first_packet) * limits_.mtu;
    step.length = request.length - step.offset;
    if (request.expects_response() || request.is_local()) {
        // A READ takes a PSN for each packet of its response.
        step.first = true;
        next_ = request.end_packet;
    } else {
        step.first = step.offset == 0;
        step.length = std::min(step.length, limits_.mtu);
        ++next_;
    }
    step.last = next_ == request.end_packet;
    sent_ = std::max(sent_, next_);
    skip_sent_requests();
    return step;
}

void Requester::describe(const Step& step, ib::Headers& headers) const {
    const SendRequest& request = *step.request;
    headers.operation = request_operation(request.opcode, step.first, step.last);
    headers.psn = psns_.psn_of(step.packet);
    headers.solicited = request.solicited && step.last;
    headers.ack_request =
        ib::is_reliable(headers.transport) &&
        (step.last || (step.packet + 1 - request.first_packet) % packets_per_ack_request == 0);
    headers.address = request.remote_address + step.offset;
    headers.rkey = request.rkey;
    headers.xrc_srqn = request.xrc_srqn;
    headers.length = request.length - step.offset;
    headers.swap_or_add = request.swap_or_add;
    headers.compare = request.compare;
    headers.immediate = request.immediate;
    headers.payload_size = request.expects_response() ? 0 : step.length;
}

std::optional<Time> Requester::on_acknowledge(const ib::Headers& headers) {
    const auto packet = outstanding_packet(headers.psn);
    const bool positive = ib::aeth::is_ack(headers.syndrome);
    if (!packet || !acknowledge_before(*packet + (positive ? 1 : 0)) || positive || waiting_for_receiver_) {
        return std::nullopt;
    }
    if (headers.syndrome == ib::aeth::sequence_nak) {
        retry();
    } else if (!ib::aeth::is_rnr_nak(headers.syndrome)) {
        oldest_unacknowledged().error = syndrome_of_nak(headers.syndrome);
    } else if (rnr_retries_left_ == 0) {
        oldest_unacknowledged().error = card::Syndrome::rnr_retry_exceeded;
    } else {
        rnr_retries_left_ -= limits_.rnr_retry == unlimited_rnr_retries ? 0 : 1;
        // The responder is alive, so earlier timeouts no longer count against it.
        retries_left_ = limits_.retry_count;
        waiting_for_receiver_ = true;
        move_cursor_to(acknowledged_);
        return rnr_delay(headers.syndrome);
    }
    return std::nullopt;
}

std::optional<Requester::Landing> Requester::on_data(const ib::Headers& headers) {
    const auto packet = outstanding_packet(headers.psn);
    if (!packet || !acknowledge_before(*packet)) {
        return std::nullopt;
    }
    SendRequest& request = oldest_unacknowledged();
    const auto offset = static_cast<std::uint32_t>(*packet - request.first_packet) * limits_.mtu;
    const bool is_read = ib::is_read_response(headers.operation);
    if (is_read ? request.opcode != card::Opcode::read : !card::is_atomic(request.opcode)) {
        request.fail_over({incident::Flaw::Reason::response_kind});
        return std::nullopt;
    }
    if (const std::uint32_t due = std::min(request.length - offset, limits_.mtu);
        is_read && headers.payload_size != due) {
        request.fail_over({incident::Flaw::Reason::response_length, headers.payload_size, due});
        return std::nullopt;
    }
    return Landing{&request, offset};
}

void Requester::on_timer() {
    if (waiting_for_receiver_) {
        waiting_for_receiver_ = false;
    } else if (awaits_response()) {
        retry();
    }
}

std::optional<std::int64_t> Requester::outstanding_packet(std::uint32_t psn) const {
    const std::int64_t packet = psns_.packet_of(psn, acknowledged_);
    return packet >= acknowledged_ && packet < sent_ ? std::optional(packet) : std::nullopt;
}

// A response acknowledges everything before it, except a READ or atomic, which only its own response can.
// Passing one means that this was lost: the result is then false, and the first such sign starts a retry.
bool Requester::acknowledge_before(std::int64_t packet) {
    std::int64_t reach = packet;
    for (std::size_t index = 0; reads_ > 0 && index < started_ && queue_[index]->first_packet < packet;
         ++index) {
        const SendRequest& request = *queue_[index];
        if (request.expects_response() && acknowledged_ < request.end_packet) {
            reach = std::max(acknowledged_, request.first_packet);
            break;
        }
    }
    progress_to(reach);
    if (reach < packet && !resending_) {
        retry();
    }
    return reach == packet;
}

void Requester::progress_to(std::int64_t packet) {
    if (packet <= acknowledged_) {
        return;
    }
    acknowledged_ = packet;
    retries_left_ = limits_.retry_count;
    rnr_retries_left_ = limits_.rnr_retry;
    resending_ = false;
    if (next_ < packet) {
        move_cursor_to(packet);
    }
}

void Requester::retry() {
    if (retries_left_ == 0) {
        oldest_unacknowledged().error = card::Syndrome::retry_exceeded;
        return;
    }
    --retries_left_;
    resending_ = true;
    move_cursor_to(acknowledged_);
}

void Requester::move_cursor_to(std::int64_t packet) {
    next_ = packet;
    cursor_ = 0;
    skip_sent_requests();
}

void Requester::skip_sent_requests() {
    while (cursor_ < started_ && queue_[cursor_]->end_packet <= next_) {
        ++cursor_;
    }
}

// Only while a response is awaited.
SendRequest& Requester::oldest_unacknowledged() {
    std::size_t index = 0;
    while (queue_[index]->end_packet <= acknowledged_) {
        ++index;
    }
    return *queue_[index];
}

SendRequestPtr Requester::take_finished() {
    if (queue_.empty()) {
        return nullptr;
    }
    const SendRequest& oldest = *queue_.front();
    if (oldest.failed()) {
        return take_abandoned();
    }
    return started_ > 0 && !oldest.executing && oldest.end_packet <= acknowledged_ ? pop() : nullptr;
}

SendRequestPtr Requester::take_abandoned() {
    if (queue_.empty()) {
        return nullptr;
    }
    if (started_ > 0) {
        sent_ = std::max(sent_, queue_.front()->end_packet);
        progress_to(queue_.front()->end_packet);
    }
    waiting_for_receiver_ = false;
    return pop();
}

SendRequestPtr Requester::pop() {
    if (started_ > 0) {
        --started_;
        --cursor_;
        reads_ -= queue_.front()->expects_response() ? 1 : 0;
    }
    return queue_.pop();
}

}  // namespace hcasim::model
