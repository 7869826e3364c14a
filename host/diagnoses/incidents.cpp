#include "host/diagnoses/incidents.h"

#include <algorithm>

#include "hcasim/incident.h"
#include "host/kernel/driver/send_ring.h"

namespace hcasim::host {
namespace {

using PostRefusal = incident::PostRefused::Reason;

incident::PostRefused refusal_of(WorkQueue kind, incident::Queue queue, const RefusedPost& post,
                                 std::uint32_t max_sge, std::uint32_t depth) {
    if (post.sges > max_sge) {
        return {PostRefusal::too_many_sges, kind, queue, post.wr_id, post.sges, max_sge};
    }
    return {PostRefusal::full, kind, queue, post.wr_id, 0, depth};
}

incident::PostRefused refusal_of_send(const KernelQp& qp, const RefusedPost& post) {
    const card::SendQueueGrant& grant = qp.shape.send;
    auto refusal =
        refusal_of(WorkQueue::send, {qp.adapter.lid, qp.qpn.get()}, post, grant.max_sge, grant.max_wr);
    if (refusal.reason == PostRefusal::full && post.inline_bytes > grant.max_inline) {
        refusal.reason = PostRefusal::inline_too_long;
        refusal.asked = post.inline_bytes;
        refusal.granted = grant.max_inline;
    } else if (refusal.reason == PostRefusal::full && !holds_signalled_request(qp)) {
        refusal.reason = PostRefusal::full_of_unsignalled;
    }
    return refusal;
}

void report_loan(const KernelQp& qp, const LentBuffer& buffer, IncidentSink& sink) {
    const MemoryRegion* region = qp.adapter.mpts.find(buffer.lkey >> 8);
    if (region == nullptr) {
        return;
    }
    const MemoryRegion::Translation& range = region->translation;
    const std::uint64_t offset = buffer.address - range.iova;
    if (offset <= range.length && buffer.length <= range.length - offset) {
        const std::uint16_t lid = qp.adapter.lid;
        sink.note_loan({request_id(lid, WorkQueue::send, qp.qpn.get(), qp.sends.posted() - 1), lid,
                        buffer.address, buffer.index == 0, range.pages.address() + offset, buffer.length});
    }
}

}  // namespace

void replay_for_diagnosis(const Context& context, const DriverEvent& event, const std::uint8_t* bytes) {
    IncidentSink* sink = context.adapter.cluster.incidents();
    const auto* qp = context.objects.find<KernelQp>(event.handle);
    const auto* srq = context.objects.find<KernelSrq>(event.handle);
    if (sink == nullptr || (qp == nullptr && srq == nullptr)) {
        return;
    }
    const incident::Queue queue{context.adapter.lid, qp != nullptr ? qp->qpn.get() : srq->srqn.get()};
    const auto post = details_of<RefusedPost>(event, bytes);
    if (event.kind == DriverEvent::Kind::room_made) {
        sink->report(incident::RoomMade{queue});
    } else if (qp == nullptr) {
        sink->report(
            refusal_of(WorkQueue::shared_receive, queue, post, srq->shape.max_sge, srq->shape.slots - 1));
    } else if (event.kind == DriverEvent::Kind::buffer_lent) {
        report_loan(*qp, details_of<LentBuffer>(event, bytes), *sink);
    } else if (event.kind == DriverEvent::Kind::send_refused) {
        sink->report(refusal_of_send(*qp, post));
    } else if (!qp->srq) {
        sink->report(
            refusal_of(WorkQueue::receive, queue, post, qp->shape.receive.max_sge, qp->shape.receive.slots));
    }
}

}  // namespace hcasim::host
