#include "model/hca/executor.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "hcasim/ib/roce.h"
#include "model/fabric/lost_packet.h"

namespace hcasim::model {

namespace {

// An XRC target serves each message as if it were attached to the SRQ that the message names.
Responder::Verdict judge_request(QueuePair& qp, const Arrival& arrival) {
    const Responder::Verdict verdict = qp.responder.judge(arrival.headers);
    if (arrival.headers.transport != ib::Transport::xrc || verdict != Responder::Verdict::execute) {
        return verdict;
    }
    ReceiveQueue* queue = arrival.xrc_queue;
    if (queue == nullptr || (qp.receive && qp.receives != queue)) {
        return Responder::Verdict::invalid;
    }
    qp.receives = queue;
    qp.context.pd = queue->pd;
    qp.context.receive_cqn = queue->xrc_cqn;
    return verdict;
}

}  // namespace

void Executor::execute(QueuePair& qp, Arrival& arrival) {
    if (arrival.headers.transport == ib::Transport::ud) {
        execute_datagram(qp, arrival);
    } else if (ib::is_response(arrival.headers.operation)) {
        execute_response(qp, arrival);
    } else {
        execute_request(qp, arrival);
    }
}

void Executor::drop(const Stage& stage, const Arrival& arrival) {
    ++neighbours_.counters.dropped_packets;
    trace(stage, arrival.request(), since(now()), arrival.packet->size);
}

void Executor::execute_request(QueuePair& qp, Arrival& arrival) {
    if (qp.state == QpState::rtr && !std::exchange(qp.established, true)) {
        neighbours_.events.raise_async(card::EventType::communication_established, qp.number);
    }
    const ib::Operation operation = arrival.headers.operation;
    switch (judge_request(qp, arrival)) {
        case Responder::Verdict::execute:
            break;
        case Responder::Verdict::duplicate:
            ++diagnostics().rq_num_dup;
            report_sequence(qp, arrival);
            if (const auto response = qp.responder.repeat(arrival.headers)) {
                respond(qp, arrival, *response);
            }
            return;
        case Responder::Verdict::out_of_sequence:
            ++diagnostics().rq_num_oos;
            report_sequence(qp, arrival);
            refuse(qp, arrival, ib::aeth::sequence_nak);
            return;
        case Responder::Verdict::ignore:
            drop(stage::drop_out_of_sequence, arrival);
            return;
        case Responder::Verdict::invalid:
            report_invalid(qp, arrival);
            refuse_as_invalid(qp, arrival);
            return;
    }
    // To a QP that lacks the right, the opcode is one that it does not support.
    if (ib::starts_message(operation) && (right_for(operation) & ~qp.attributes.access) != 0) {
        report_access(qp, arrival);
        refuse_as_invalid(qp, arrival);
        return;
    }
    report_read_depth(qp, arrival);
    if (ib::is_send(operation)) {
        execute_send(qp, arrival);
    } else if (ib::is_write(operation)) {
        execute_write(qp, arrival);
    } else if (ib::is_atomic(operation)) {
        execute_atomic(qp, arrival);
    } else {
        execute_read(qp, arrival);
    }
}

void Executor::execute_send(QueuePair& qp, Arrival& arrival) {
    const ib::Headers& headers = arrival.headers;
    if (!take_receive(qp, arrival)) {
        return;
    }
    const bool is_in_cqe =
        ib::starts_message(headers.operation) && headers.payload_size <= qp.context.receive_bytes_in_cqe &&
        could_write(qp.receive->segments, headers.payload_size, {qp.receives->pd, qp.number});
    if (!is_in_cqe &&
        !fill_receive(qp, arrival, qp.responder.message().offset, arrival.payload(), headers.payload_size)) {
        return;
    }
    if (!ib::has_invalidate(headers.operation) || invalidate(qp, arrival)) {
        accept(qp, arrival, is_in_cqe ? arrival.payload() : nullptr);
    }
}

// The driver copies what a CQE carries into the buffers. If it must not, the write is tried and fails in the
// usual way.
bool Executor::could_write(const Segments& buffers, std::uint32_t size, const Accessor& accessor) const {
    std::uint32_t allowed = 0;
    for_each_part(buffers, 0, size, [&](const Segment& part) {
        allowed += neighbours_.memory.allows(accessor, part, access::local_write) ? part.length : 0;
        return true;
    });
    return size > 0 && allowed == size;
}

Scatter::Outcome Executor::land_response(const QueuePair& qp, Arrival& arrival,
                                         const Requester::Landing& landing) {
    const ib::Headers& headers = arrival.headers;
    const bool is_read = ib::is_read_response(headers.operation);
    const auto* data = is_read ? arrival.payload() : reinterpret_cast<const std::uint8_t*>(&headers.original);
    const std::uint32_t size = is_read ? headers.payload_size : sizeof headers.original;
    SendRequest& request = *landing.request;
    request.is_answered_in_cqe = request.signalled && request.length <= qp.context.response_bytes_in_cqe &&
                                 could_write(request.segments, size, qp.accessor());
    if (request.is_answered_in_cqe) {
        request.data.assign(data, data + size);
        return Scatter::Outcome::written;
    }
    return neighbours_.scatter.write(arrival, {qp.accessor(), request.segments, landing.offset}, data, size);
}

// The specification gives this failure no NAK, so the requester runs out of retries.
bool Executor::invalidate(QueuePair& qp, const Arrival& arrival) {
    MemoryTable::Objection objection =
        neighbours_.memory.invalidate(qp.accessor(), arrival.headers.immediate);
    if (objection) {
        objection->action = incident::KeyRefused::Action::invalidate_for_peer;
        objection->request = arrival.request();
        objection->qp = {lid(), qp.number};
        report(*objection);
        drop(stage::drop_refused, arrival);
        neighbours_.completer.fail_receive(qp, card::Syndrome::local_access, arrival.request());
    }
    return !objection;
}

void Executor::execute_write(QueuePair& qp, Arrival& arrival) {
    const ib::Headers& headers = arrival.headers;
    if (ib::has_immediate(headers.operation) && !take_receive(qp, arrival)) {
        return;
    }
    const Responder::Message& message = qp.responder.message();
    const Segments range{{message.address, message.length, message.rkey}};
    if (ib::starts_message(headers.operation) && !allows_remote(qp, range.front(), access::remote_write)) {
        refuse_access(qp, arrival);
        return;
    }
    const Scatter::Outcome outcome =
        neighbours_.scatter.write(arrival, {qp.accessor(), range, message.offset, access::remote_write},
                                  arrival.payload(), headers.payload_size);
    if (outcome == Scatter::Outcome::written) {
        accept(qp, arrival);
    } else if (outcome == Scatter::Outcome::fault) {
        refuse_access(qp, arrival);
    }
}

void Executor::execute_read(QueuePair& qp, Arrival& arrival) {
    const ib::Headers& headers = arrival.headers;
    if (allows_remote(qp, {headers.address, headers.length, headers.rkey}, access::remote_read)) {
        respond(qp, arrival, qp.responder.accept(headers));
    } else {
        refuse_access(qp, arrival);
    }
}

void Executor::execute_atomic(QueuePair& qp, Arrival& arrival) {
    const Scatter::Outcome outcome = neighbours_.atomics.execute(qp, arrival);
    if (outcome == Scatter::Outcome::written) {
        respond(qp, arrival, qp.responder.accept_atomic(arrival.headers, arrival.operand.value_or(0)));
    } else if (outcome == Scatter::Outcome::fault) {
        refuse_access(qp, arrival);
    }
}

// A receive keeps its first 40 bytes for the GRH, whether or not one came.
void Executor::execute_datagram(QueuePair& qp, Arrival& arrival) {
    const ib::Headers& headers = arrival.headers;
    if (headers.qkey != qp.attributes.qkey) {
        ++neighbours_.counters.qkey_violations;
        report(lost_packet(*arrival.packet, incident::PacketLost::Reason::wrong_qkey, headers.qkey,
                           qp.attributes.qkey));
        drop(stage::drop_wrong_qkey, arrival);
        return;
    }
    if (!take_receive(qp, arrival)) {
        return;
    }
    const std::uint32_t length = ib::grh_size + headers.payload_size;
    if (headers.global) {
        ib::copy_route_header(headers, arrival.packet->bytes.data(), arrival.packet->size, datagram_.data());
        std::memcpy(datagram_.data() + ib::grh_size, arrival.payload(), headers.payload_size);
    }
    if (headers.global ? fill_receive(qp, arrival, 0, datagram_.data(), length)
                       : fill_receive(qp, arrival, ib::grh_size, arrival.payload(), headers.payload_size)) {
        neighbours_.completer.complete_receive(qp, headers, length, arrival.request());
    }
}

void Executor::execute_response(QueuePair& qp, Arrival& arrival) {
    const ib::Headers& headers = arrival.headers;
    const std::int64_t acknowledged = qp.requester.acknowledged();
    qp.history.peer_mtu = arrival.packet->sender.mtu;
    if (headers.operation == ib::Operation::acknowledge) {
        diagnostics().sq_num_rnr += ib::aeth::is_rnr_nak(headers.syndrome) ? 1 : 0;
        diagnostics().sq_num_oos += headers.syndrome == ib::aeth::sequence_nak ? 1 : 0;
        if (const auto delay = qp.requester.on_acknowledge(headers)) {
            report(incident::RnrWait{{lid(), qp.number}, *delay});
            neighbours_.retry_timers.wait_for_receiver(qp, *delay);
        }
    } else if (const auto landing = qp.requester.on_data(headers)) {
        const Scatter::Outcome outcome = land_response(qp, arrival, *landing);
        if (outcome == Scatter::Outcome::written) {
            qp.requester.on_landed();
        } else if (outcome == Scatter::Outcome::fault) {
            landing->request->error = card::Syndrome::local_protection;
        }
    }
    if (qp.requester.acknowledged() != acknowledged) {
        neighbours_.retry_timers.restart(qp);
    }
    neighbours_.sends.advance(qp);
}

bool Executor::take_receive(QueuePair& qp, Arrival& arrival) {
    if (qp.receive) {
        return true;
    }
    const ReceiveFetch::Outcome outcome =
        neighbours_.receive_fetch.take(qp, arrival.packet->tail_arrival, arrival.request(), *arrival.latch);
    if (outcome == ReceiveFetch::Outcome::empty) {
        diagnostics().rq_num_rnr += qp.reliable() ? 1 : 0;
        diagnostics().rq_num_udsdprd += qp.context.service == Service::ud ? 1 : 0;
        report(incident::ReceiverNotReady{
            arrival.request(), {lid(), qp.number}, qp.reliable(), qp.context.srqn.has_value()});
        refuse(qp, arrival, ib::aeth::rnr_nak | (qp.attributes.min_rnr_timer & ib::aeth::timer_mask));
    }
    return outcome == ReceiveFetch::Outcome::taken;
}

bool Executor::fill_receive(QueuePair& qp, Arrival& arrival, std::uint32_t offset, const void* data,
                            std::uint32_t size) {
    if (std::uint64_t{offset} + size > qp.receive->length) {
        const bool datagram = arrival.headers.transport == ib::Transport::ud;
        report(incident::ReceiveTooShort{
            arrival.request(), qp.receive->id, datagram, ib::ends_message(arrival.headers.operation),
            std::uint64_t{offset} + size - (datagram ? ib::grh_size : 0), qp.receive->length});
        refuse(qp, arrival, ib::aeth::invalid_request_nak);
        neighbours_.completer.fail_receive(qp, card::Syndrome::local_length, arrival.request());
        return false;
    }
    const Accessor accessor{qp.receives->pd, qp.number, qp.context.privileged};
    const Scatter::Outcome outcome =
        neighbours_.scatter.write(arrival, {accessor, qp.receive->segments, offset}, data, size);
    if (outcome == Scatter::Outcome::fault) {
        refuse(qp, arrival, ib::aeth::operational_nak);
        neighbours_.completer.fail_receive(qp, card::Syndrome::local_protection, arrival.request());
    }
    return outcome == Scatter::Outcome::written;
}

// An empty range needs no valid key.
bool Executor::allows_remote(const QueuePair& qp, const Segment& range, std::uint32_t right) const {
    return range.length == 0 || neighbours_.memory.allows(qp.accessor(), range, right);
}

void Executor::accept(QueuePair& qp, const Arrival& arrival, const std::uint8_t* payload_for_cqe) {
    const ib::Headers& headers = arrival.headers;
    const Response response = qp.responder.accept(headers);
    if (ib::ends_message(headers.operation) &&
        (ib::is_send(headers.operation) || ib::has_immediate(headers.operation))) {
        neighbours_.completer.complete_receive(qp, headers, qp.responder.message().offset, arrival.request(),
                                               payload_for_cqe);
    }
    if (qp.reliable() && headers.ack_request) {
        respond(qp, arrival, response);
    }
}

// Without acknowledgements, all that can be done is to drop the message.
void Executor::refuse(QueuePair& qp, const Arrival& arrival, std::uint8_t nak) {
    if (qp.reliable()) {
        respond(qp, arrival, qp.responder.refuse(nak));
    } else {
        qp.responder.abandon_message();
        drop(ib::aeth::is_rnr_nak(nak) ? stage::drop_no_receive : stage::drop_refused, arrival);
    }
}

void Executor::refuse_as_invalid(QueuePair& qp, const Arrival& arrival) {
    refuse(qp, arrival, ib::aeth::invalid_request_nak);
    if (qp.reliable()) {
        neighbours_.completer.fail(qp, card::EventType::qp_invalid_request);
    }
}

void Executor::refuse_access(QueuePair& qp, const Arrival& arrival) {
    report_access(qp, arrival);
    refuse(qp, arrival, ib::aeth::access_nak);
    if (qp.reliable() && qp.receive) {
        neighbours_.completer.fail_receive(qp, card::Syndrome::local_access, arrival.request());
    } else if (qp.reliable()) {
        neighbours_.completer.fail(qp, card::EventType::qp_access_error);
    }
}

void Executor::respond(QueuePair& qp, const Arrival& arrival, Response response) {
    response.request = arrival.request();
    response.ready = now();
    response.pd = arrival.xrc_queue != nullptr ? arrival.xrc_queue->pd : qp.context.pd;
    if (response.kind != Response::Kind::acknowledge || qp.responder.owes_responses()) {
        qp.responder.owe(response);
        neighbours_.sends.advance(qp);
        return;
    }
    ib::Headers headers = neighbours_.transmitter.address(qp, qp.attributes.path);
    qp.responder.describe(response, headers);
    Outgoing outgoing{neighbours_.transmitter.make_packet(qp, headers, response.request), &qp,
                      Outgoing::Kind::acknowledgement};
    // It vouches for the data, so it waits until that has left for the host.
    outgoing.ready = std::max(now(), neighbours_.dma.link_free());
    neighbours_.transmitter.send(std::move(outgoing));
}

}  // namespace hcasim::model
