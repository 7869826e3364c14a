#include "model/hca/completer.h"

#include <utility>

#include "model/hca/error_counts.h"
#include "model/hca/receive_fetch.h"
#include "model/hca/retry_timers.h"
#include "model/hca/wqe_fetch.h"

#include "hcasim/ib/roce.h"

namespace hcasim::model {

namespace {

card::Opcode opcode_behind(ib::Operation operation) {
    if (ib::is_write(operation)) {
        return card::Opcode::write_immediate;
    }
    if (ib::has_invalidate(operation)) {
        return card::Opcode::send_invalidate;
    }
    return ib::has_immediate(operation) ? card::Opcode::send_immediate : card::Opcode::send;
}

}  // namespace

Completer::Completer(const sc_core::sc_module_name& name, const Site& site, const Neighbours& neighbours)
    : Module(name, site, Block::cq), neighbours_(neighbours) {}

void Completer::complete_finished_sends(QueuePair& qp) {
    while (qp.sends()) {
        const SendRequestPtr request = qp.requester.take_finished();
        if (!request) {
            break;
        }
        complete_send(qp, *request, request->error);
        if (request->failed() && qp.reliable()) {
            fail(qp);
        } else if (request->failed() && qp.sends()) {
            qp.state = QpState::sqe;
        }
    }
    if (qp.flushes_sends()) {
        flush_sends(qp);
    }
    if (qp.draining && !qp.requester.has_started_requests()) {
        qp.draining = false;
        if (qp.state == QpState::sqd && qp.attributes.notify_drained) {
            neighbours_.events.raise_async(card::EventType::send_queue_drained, qp.number);
        }
    }
}

void Completer::on_gather_fault(const Outgoing& outgoing) {
    QueuePair& qp = *outgoing.qp;
    if (!qp.retired) {
        report(incident::DmaFailed{outgoing.packet->request, {lid(), qp.number}});
    }
    if (outgoing.kind != Outgoing::Kind::request) {
        Response failed;
        failed.packet = outgoing.number;
        failed.request = outgoing.packet->request;
        failed.ready = now();
        qp.responder.owe(qp.responder.abort(failed, ib::aeth::operational_nak));
        fail(qp, card::EventType::qp_fatal);
    } else if (SendRequest* request = qp.requester.find(outgoing.wqe)) {
        request->error = card::Syndrome::local_protection;
    }
}

void Completer::complete_send(QueuePair& qp, const SendRequest& request, card::Syndrome syndrome) {
    if (IncidentSink* sink = follower()) {
        sink->note_send_finished(send_id(qp.number, request.number), syndrome == card::Syndrome::none);
    }
    if (syndrome == card::Syndrome::flushed) {
        report_flush(qp, send_id(qp.number, request.number));
    } else if (syndrome != card::Syndrome::none) {
        report_failure(qp, request);
    }
    if (!request.signalled && syndrome == card::Syndrome::none) {
        return;
    }
    Completion completion;
    completion.request = send_id(qp.number, request.number);
    CompletionEntry& entry = completion.entry;
    entry.opcode = request.opcode;
    entry.syndrome = syndrome;
    entry.wqe_index = request.wqe_index;
    if (entry.is_error()) {
        count_send_error(neighbours_.counters, syndrome);
    } else {
        entry.byte_count = request.length;
        entry.payload = request.is_answered_in_cqe ? request.data.data() : nullptr;
    }
    push(qp, qp.context.send_cqn, completion);
}

void Completer::report_failure(const QueuePair& qp, const SendRequest& request) const {
    const QpAttributes& set = qp.attributes;
    report(incident::RequestFailed{send_id(qp.number, request.number),
                                   request.opcode,
                                   request.error,
                                   qp.context.service == Service::ud,
                                   {qp.history.peer_lid, set.remote_qpn},
                                   set.mtu,
                                   set.max_rd_atomic,
                                   set.retry_count,
                                   set.rnr_retry,
                                   set.timeout,
                                   qp.history.peer_mtu,
                                   request.flaw});
}

void Completer::report_flush(QueuePair& qp, RequestId request) const {
    if (!std::exchange(qp.history.has_flushed, true)) {
        report(incident::Flushed{
            request, {lid(), qp.number}, static_cast<std::uint8_t>(qp.state), qp.history.stopped_by_command});
    }
}

void Completer::flush_sends(QueuePair& qp) {
    while (const SendRequestPtr request = qp.requester.take_abandoned()) {
        complete_send(qp, *request, card::Syndrome::flushed);
    }
}

void Completer::complete_receive(QueuePair& qp, const ib::Headers& headers, std::uint32_t length,
                                 RequestId cause, const std::uint8_t* payload) {
    const bool datagram = headers.transport == ib::Transport::ud;
    Completion completion;
    completion.solicited = headers.solicited;
    completion.request = qp.receive->id;
    completion.cause = cause;
    CompletionEntry& entry = completion.entry;
    entry.kind = CompletionEntry::Kind::receive;
    entry.opcode = opcode_behind(headers.operation);
    entry.wqe_index = qp.receive->index;
    entry.byte_count = length;
    entry.immediate = headers.immediate;
    entry.has_grh = datagram && headers.global;
    entry.source_qpn = datagram ? headers.source_qpn & card::mask_24_bits : qp.attributes.remote_qpn;
    entry.service_level = headers.service_level;
    if (headers.is_over_udp) {
        entry.framing = ib::is_over_ipv4(headers) ? CompletionEntry::Framing::udp_ipv4
                                                  : CompletionEntry::Framing::udp_ipv6;
    } else if (headers.global && parameters().link.layer == "ethernet") {
        entry.framing = CompletionEntry::Framing::roce_v1;
    }
    entry.source_lid = headers.slid;
    entry.payload = payload;
    qp.receive.reset();
    push(qp, qp.context.receive_cqn, completion);
}

void Completer::fail_receive(QueuePair& qp, card::Syndrome syndrome, RequestId cause) {
    const ReceiveRequest request = *std::exchange(qp.receive, std::nullopt);
    write_receive_error(qp, request, syndrome, cause);
    fail(qp);
}

void Completer::flush_receives(QueuePair& qp) {
    if (const auto request = std::exchange(qp.receive, std::nullopt); request && !qp.receives->retired) {
        write_receive_error(qp, *request, card::Syndrome::flushed, RequestId::none);
    }
    while (!qp.receives->shared && !qp.receives->cached.empty()) {
        write_receive_error(qp, qp.receives->cached.pop(), card::Syndrome::flushed, RequestId::none);
    }
}

void Completer::write_receive_error(QueuePair& qp, const ReceiveRequest& request, card::Syndrome syndrome,
                                    RequestId cause) {
    if (syndrome == card::Syndrome::flushed) {
        report_flush(qp, request.id);
    } else {
        report(incident::ReceiveFailed{cause, request.id, syndrome});
    }
    count_receive_error(neighbours_.counters, syndrome);
    Completion completion;
    completion.request = request.id;
    completion.cause = cause;
    completion.entry.kind = CompletionEntry::Kind::receive;
    completion.entry.syndrome = syndrome;
    completion.entry.wqe_index = request.index;
    push(qp, qp.context.receive_cqn, completion);
}

void Completer::push(QueuePair& qp, std::uint32_t cqn, Completion completion) {
    completion.entry.qpn = qp.number;
    if (completion.entry.kind == CompletionEntry::Kind::receive && qp.receives->shared) {
        completion.entry.srqn = qp.receives->number;
    }
    completion.ready = now();
    if (!neighbours_.cqs.push(cqn, completion)) {
        fail(qp, card::EventType::qp_fatal);
    }
}

void Completer::fail(QueuePair& qp, std::optional<card::EventType> event) {
    if (qp.retired || qp.state == QpState::error) {
        return;
    }
    qp.state = QpState::error;
    neighbours_.retry_timers.cancel(qp);
    if (event) {
        neighbours_.counters.rq_num_rire += event == card::EventType::qp_invalid_request ? 1 : 0;
        neighbours_.counters.rq_num_rae += event == card::EventType::qp_access_error ? 1 : 0;
        neighbours_.events.raise_async(*event, qp.number);
    }
    flush_sends(qp);
    flush_receives(qp);
    if (qp.receives->shared) {
        neighbours_.events.raise_async(card::EventType::last_wqe_reached, qp.number);
    } else if (!qp.receives->retired) {
        neighbours_.receive_fetch.refresh(*qp.receives);
    }
    // The sends that are still in the ring must be fetched to be flushed.
    neighbours_.wqe_fetch.resume(qp);
}

}  // namespace hcasim::model
