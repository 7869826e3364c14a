#include "model/hca/completer.h"

#include <utility>

#include "model/hca/error_counts.h"
#include "model/hca/receive_fetch.h"
#include "model/hca/retry_timers.h"
#include "model/hca/wqe_fetch.h"

namespace hcasim::model {

namespace {

void mark_as_error(mlx4::Cqe& entry, bool send, mlx4::Syndrome syndrome) {
    entry.syndrome = syndrome;
    entry.vendor_syndrome = mlx4::usual_vendor_syndrome(syndrome);
    entry.set_owner_opcode(false, send, mlx4::CqeOpcode::error);
}

mlx4::CqeOpcode receive_opcode(ib::Operation operation) {
    if (ib::is_write(operation)) {
        return mlx4::CqeOpcode::receive_write_immediate;
    }
    if (ib::has_invalidate(operation)) {
        return mlx4::CqeOpcode::receive_send_invalidate;
    }
    return ib::has_immediate(operation) ? mlx4::CqeOpcode::receive_send_immediate
                                        : mlx4::CqeOpcode::receive_send;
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
            neighbours_.events.raise_async(mlx4::EventType::send_queue_drained, qp.number);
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
        fail(qp, mlx4::EventType::qp_fatal);
    } else if (SendRequest* request = qp.requester.find(outgoing.wqe)) {
        request->error = mlx4::Syndrome::local_protection;
    }
}

void Completer::complete_send(QueuePair& qp, const SendRequest& request, mlx4::Syndrome syndrome) {
    if (IncidentSink* sink = follower()) {
        sink->note_send_finished(send_id(qp.number, request.number), syndrome == mlx4::Syndrome::none);
    }
    if (syndrome == mlx4::Syndrome::flushed) {
        report_flush(qp, send_id(qp.number, request.number));
    } else if (syndrome != mlx4::Syndrome::none) {
        report_failure(qp, request);
    }
    if (!request.signalled && syndrome == mlx4::Syndrome::none) {
        return;
    }
    Completion completion;
    completion.request = send_id(qp.number, request.number);
    completion.entry.wqe_index.set(static_cast<std::uint16_t>(request.number));
    if (syndrome == mlx4::Syndrome::none) {
        completion.entry.byte_count.set(request.length);
        completion.entry.set_owner_opcode(false, true, request.opcode);
    } else {
        count_send_error(neighbours_.counters, syndrome);
        mark_as_error(completion.entry, true, syndrome);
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
        complete_send(qp, *request, mlx4::Syndrome::flushed);
    }
}

void Completer::complete_receive(QueuePair& qp, const ib::Headers& headers, std::uint32_t length,
                                 RequestId cause) {
    const bool datagram = headers.transport == ib::Transport::ud;
    Completion completion;
    completion.solicited = headers.solicited;
    completion.request = qp.receive->id;
    completion.cause = cause;
    mlx4::Cqe& entry = completion.entry;
    entry.wqe_index.set(qp.receive->index);
    entry.byte_count.set(length);
    entry.immediate.set(headers.immediate);
    entry.grh_path_qpn.set((datagram && headers.global ? mlx4::Cqe::grh_flag : 0) |
                           (datagram ? headers.source_qpn & mlx4::mask_24_bits : qp.attributes.remote_qpn));
    entry.sl_vlan.set(static_cast<std::uint16_t>(headers.service_level << 12));
    entry.source_lid.set(headers.slid);
    entry.set_owner_opcode(false, false, receive_opcode(headers.operation));
    qp.receive.reset();
    push(qp, qp.context.receive_cqn, completion);
}

void Completer::fail_receive(QueuePair& qp, mlx4::Syndrome syndrome, RequestId cause) {
    const ReceiveRequest request = *std::exchange(qp.receive, std::nullopt);
    write_receive_error(qp, request, syndrome, cause);
    fail(qp);
}

void Completer::flush_receives(QueuePair& qp) {
    if (const auto request = std::exchange(qp.receive, std::nullopt); request && !qp.receives->retired) {
        write_receive_error(qp, *request, mlx4::Syndrome::flushed, RequestId::none);
    }
    while (!qp.receives->shared && !qp.receives->cached.empty()) {
        write_receive_error(qp, qp.receives->cached.pop(), mlx4::Syndrome::flushed, RequestId::none);
    }
}

void Completer::write_receive_error(QueuePair& qp, const ReceiveRequest& request, mlx4::Syndrome syndrome,
                                    RequestId cause) {
    if (syndrome == mlx4::Syndrome::flushed) {
        report_flush(qp, request.id);
    } else {
        report(incident::ReceiveFailed{cause, request.id, syndrome});
    }
    count_receive_error(neighbours_.counters, syndrome);
    Completion completion;
    completion.request = request.id;
    completion.cause = cause;
    completion.entry.wqe_index.set(request.index);
    mark_as_error(completion.entry, false, syndrome);
    push(qp, qp.context.receive_cqn, completion);
}

void Completer::push(QueuePair& qp, std::uint32_t cqn, Completion completion) {
    completion.entry.local_qpn.set(qp.number);
    if (qp.context.service == Service::xrc_target) {
        completion.entry.grh_path_qpn.set(qp.receives->number);
    }
    completion.ready = now();
    if (!neighbours_.cqs.push(cqn, completion)) {
        fail(qp, mlx4::EventType::qp_fatal);
    }
}

void Completer::fail(QueuePair& qp, std::optional<mlx4::EventType> event) {
    if (qp.retired || qp.state == QpState::error) {
        return;
    }
    qp.state = QpState::error;
    neighbours_.retry_timers.cancel(qp);
    if (event) {
        neighbours_.counters.rq_num_rire += event == mlx4::EventType::qp_invalid_request ? 1 : 0;
        neighbours_.counters.rq_num_rae += event == mlx4::EventType::qp_access_error ? 1 : 0;
        neighbours_.events.raise_async(*event, qp.number);
    }
    flush_sends(qp);
    flush_receives(qp);
    if (qp.receives->shared) {
        neighbours_.events.raise_async(mlx4::EventType::last_wqe_reached, qp.number);
    } else if (!qp.receives->retired) {
        neighbours_.receive_fetch.refresh(*qp.receives);
    }
    // The sends that are still in the ring must be fetched to be flushed.
    neighbours_.wqe_fetch.resume(qp);
}

}  // namespace hcasim::model
