#include "model/hca/command_processor.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "hcasim/card/limits.h"

namespace hcasim::model {

namespace {

void require_ring(const WorkRing& ring, std::uint8_t least_log_stride) {
    if (ring.log_size > 16 || ring.log_stride < least_log_stride || ring.log_stride > 11) {
        throw std::logic_error("a work queue has a size or stride that the adapter cannot handle");
    }
}

}  // namespace

bool CommandProcessor::hw2sw_mpt(std::uint32_t key) {
    neighbours_.dma.await_writes(&WriteOwners::region, card::key_index(key));
    return neighbours_.memory.remove(key);
}

void CommandProcessor::sw2hw_srq(std::uint32_t srqn, const SrqContext& context) {
    if (srqs_.count(srqn) > 0) {
        throw std::logic_error("SW2HW_SRQ: the SRQ exists");
    }
    const ReceiveQueuePtr queue(new ReceiveQueue);
    queue->number = srqn;
    queue->shared = true;
    queue->ring = {context.ring, context.log_size, context.log_stride};
    queue->doorbell_record = context.doorbell_record;
    queue->pd = context.pd;
    require_ring(queue->ring, 5);
    srqs_[srqn] = queue;
    if (context.xrc_domain) {
        queue->xrc_domain = context.xrc_domain;
        queue->xrc_cqn = context.xrc_cqn;
        neighbours_.qps.insert_xrc_queue(queue);
    }
}

void CommandProcessor::hw2sw_srq(std::uint32_t srqn) {
    ReceiveQueue& queue = *srqs_.at(srqn);
    queue.retired = true;
    if (queue.xrc_domain) {
        neighbours_.qps.erase_xrc_queue(srqn);
        neighbours_.cqs.forget_xrc_receives(queue.xrc_cqn, srqn);
        neighbours_.dma.await_writes(&WriteOwners::cq, queue.xrc_cqn);
    }
    srqs_.erase(srqn);
}

QueuePair& CommandProcessor::qp_at(std::uint32_t qpn) const {
    QueuePair* qp = neighbours_.qps.find(qpn);
    if (qp == nullptr) {
        throw std::logic_error("a command names a QP that does not exist");
    }
    return *qp;
}

void CommandProcessor::create_qp(std::uint32_t qpn, const QpContext& context) {
    const bool has_cqs =
        neighbours_.cqs.exists(context.send_cqn) && neighbours_.cqs.exists(context.receive_cqn);
    if (neighbours_.qps.find(qpn) != nullptr || (!has_cqs && context.service != Service::xrc_target)) {
        throw std::logic_error("a new QP's number is in use, or one of its CQs does not exist");
    }
    require_ring(context.send_ring, 6);
    if (!context.srqn && !is_xrc(context.service)) {
        require_ring(context.receive_ring, 4);
    }
    install(qpn, qps_made_++, context, context.srqn ? srqs_.at(*context.srqn) : nullptr);
}

void CommandProcessor::install(std::uint32_t qpn, std::uint64_t serial, const QpContext& context,
                               ReceiveQueuePtr shared) {
    const QueuePairPtr qp(new QueuePair);
    qp->number = qpn;
    qp->serial = serial;
    qp->context = context;
    qp->reset_at = clock_.now();
    qp->receives = std::move(shared);
    if (!qp->receives) {
        qp->receives = new ReceiveQueue;
        qp->receives->number = qpn;
        qp->receives->ring = context.receive_ring;
        qp->receives->doorbell_record = context.doorbell_record;
        qp->receives->pd = context.pd;
        qp->receives->retired = is_xrc(context.service) || !context.has_receive_ring;
    }
    neighbours_.qps.insert(qp);
    qpns_.insert(qpn);
}

void CommandProcessor::retire(QueuePair& qp) {
    qp.retired = true;
    qp.receives->retired |= !qp.receives->shared;
    if (std::exchange(qp.receives->watched, false)) {
        neighbours_.dma.end_watch(qp.receives->doorbell_record);
    }
    neighbours_.retry_timers.cancel(qp);
    // What an XRC target has completed belongs to the SRQs.
    if (qp.context.service != Service::xrc_target) {
        neighbours_.cqs.forget(qp.context.send_cqn, qp.number);
        neighbours_.cqs.forget(qp.context.receive_cqn, qp.number);
    }
    neighbours_.dma.await_writes(&WriteOwners::qp, qp.number);
}

void CommandProcessor::destroy_qp(std::uint32_t qpn) {
    retire(qp_at(qpn));
    neighbours_.qps.erase(qpn);
    qpns_.erase(qpn);
}

void CommandProcessor::abandon_qps() {
    for (const std::uint32_t qpn : qpns_) {
        retire(qp_at(qpn));
    }
}

void CommandProcessor::modify_qp(std::uint32_t qpn, QpState target, const QpAttributes& attributes) {
    const QueuePairPtr qp(&qp_at(qpn));
    if (target == QpState::reset) {
        retire(*qp);
        install(qpn, qp->serial, qp->context, qp->context.srqn ? qp->receives : nullptr);
    } else if (target == QpState::error) {
        qp->history.stopped_by_command |= qp->state != QpState::error;
        neighbours_.completer.fail(*qp);
    } else {
        configure(*qp, target, attributes);
        neighbours_.contexts.preload(qp->serial);
        neighbours_.send_contexts.preload(qp->serial);
        neighbours_.sends.advance(*qp);
    }
}

void CommandProcessor::configure(QueuePair& qp, QpState target, const QpAttributes& attributes) const {
    const bool datagram = qp.context.service == Service::ud;
    if (target == QpState::rtr && !datagram &&
        (attributes.mtu == 0 || attributes.mtu > ib::max_payload_size)) {
        throw std::logic_error("INIT2RTR: bad MTU");
    }
    // Packets are numbered by the MTU, so it holds from RTR on.
    const std::uint32_t mtu = target == QpState::rtr ? attributes.mtu : qp.attributes.mtu;
    qp.attributes = attributes;
    qp.attributes.mtu = datagram ? neighbours_.port.mtu : mtu;
    if (target == QpState::rtr) {
        qp.responder.start(attributes.receive_psn, qp.attributes.mtu);
    } else if (target == QpState::rts && qp.state == QpState::rtr) {
        qp.requester.start(attributes.send_psn);
        qp.ready_to_send_at = clock_.now();
    }
    qp.history.has_flushed = false;
    if (!datagram && target >= QpState::rtr) {
        qp.history.peer_lid = destination_lid(neighbours_.port, attributes.path);
    }
    qp.responder.set_read_slots(attributes.max_dest_rd_atomic);
    const auto window = static_cast<std::uint32_t>(parameters_.hca.read_window);
    qp.requester.set_limits({qp.attributes.mtu, std::clamp(attributes.max_rd_atomic, 1U, window),
                             attributes.retry_count, attributes.rnr_retry, attributes.max_rd_atomic});
    qp.draining = target == QpState::sqd && (qp.draining || qp.state == QpState::rts);
    qp.state = target;
}

QpStatus CommandProcessor::query_qp(std::uint32_t qpn) const {
    const QueuePair& qp = qp_at(qpn);
    QpStatus status{qp.state, qp.attributes, qp.draining};
    status.unfinished_sends = qp.retired ? 0 : static_cast<std::uint32_t>(qp.requester.unfinished());
    status.waits_for_receiver = qp.requester.waits_for_receiver();
    status.attributes.send_psn = qp.requester.next_psn();
    status.attributes.receive_psn = qp.responder.expected_psn();
    return status;
}

void CommandProcessor::flush_late_receives(std::uint32_t qpn, Time /*posted*/) {
    const QueuePair* qp = neighbours_.qps.find(qpn);
    if (qp != nullptr && qp->state == QpState::error && !qp->receives->shared && !qp->receives->retired) {
        neighbours_.receive_fetch.refresh(*qp->receives);
    }
}

void CommandProcessor::attach_multicast(std::uint32_t qpn, const Gid& group) {
    std::vector<std::uint32_t>& members = neighbours_.groups[group];
    if (std::find(members.begin(), members.end(), qpn) == members.end()) {
        members.push_back(qpn);
    }
}

bool CommandProcessor::detach_multicast(std::uint32_t qpn, const Gid& group) {
    std::vector<std::uint32_t>& members = neighbours_.groups[group];
    const auto member = std::find(members.begin(), members.end(), qpn);
    const bool found = member != members.end();
    if (found) {
        members.erase(member);
    }
    if (members.empty()) {
        neighbours_.groups.erase(group);
    }
    return found;
}

}  // namespace hcasim::model
