#include "host/kernel/driver/replay.h"

#include <algorithm>
#include <cstring>

#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"
#include "host/diagnoses/incidents.h"
#include "host/kernel/driver/completion_tracing.h"
#include "host/kernel/driver/send_ring.h"
#include "host/kernel/sysfs/core_sets.h"
#include "host/kernel/uverbs/path_checks.h"
#include "host/kernel/uverbs/reasons.h"

namespace hcasim::host {
namespace {

template <typename Details>
Details bytes_as(const DriverEvent& event, const std::uint8_t* bytes) {
    Details details{};
    std::memcpy(&details, bytes, std::min<std::size_t>(event.size, sizeof details));
    return details;
}

class Replay {
public:
    Replay(Context& context, const DriverEvent& event, const ProgramOrigin& origin)
        : context_(context),
          adapter_(context.adapter),
          event_(event),
          origin_(origin),
          now_(adapter_.cluster.now()),
          ended_(std::clamp(event.ended, Time{}, never)) {}

    void write_mmio(const std::uint8_t* bytes) const {
        const std::uint32_t in_page = event_.value % card::uar_page_bytes;
        const auto page = adapter_.driver.page_at(context_, event_.value - in_page);
        if (event_.size == 0 || in_page + event_.size > card::uar_page_bytes || !page ||
            page->role >= protocol::PageRole::clock) {
            return;
        }
        if (event_.is_direct_store() || adapter_.family.traits.counts_chunks) {
            follow_doorbell(adapter_.family.decode_store(page->bar_offset + in_page, bytes, event_.size),
                            bytes);
        }
        const config::HostParameters& host = adapter_.parameters.host;
        const Time detour =
            numa_layout(host).is_far_from_adapter(origin_.core) ? host.numa_distance / 2 : Time{};
        adapter_.node.mmio_write(adapter_.index, std::max(ended_, now_) + detour, page->bar_offset + in_page,
                                 bytes, event_.size);
    }

    void post_send() const {
        if (auto* qp = context_.objects.find<KernelQp>(event_.handle)) {
            note_send(*qp, event_.value);
        }
    }

    void post_receive() const {
        if (auto* qp = context_.objects.find<KernelQp>(event_.handle)) {
            trace_post(stage::post_recv, *qp, WorkQueue::receive, qp->qpn.get(),
                       qp->receives.post(ended_, now_));
        }
    }

    void post_shared_receive() const {
        if (auto* srq = context_.objects.find<KernelSrq>(event_.handle)) {
            const std::uint32_t sequence = srq->receives.post(ended_, now_);
            if (tracing()) {
                note_shared_receive(*srq, sequence);
            }
            trace_post(stage::post_recv, *srq, WorkQueue::shared_receive, srq->srqn.get(), sequence);
        }
    }

    // Each entry gets an equal share of the poll, so that each request has a stay of its own.
    void poll() const {
        auto* cq = context_.objects.find<KernelCq>(event_.handle);
        if (!tracing() || cq == nullptr || event_.value > cq->slots) {
            return;
        }
        Time from = started();
        for (std::uint32_t left = event_.value; left > 0; --left) {
            const Time to = from + (ended_ - from) / left;
            trace(stage::poll, take_completed_request(*cq), from, to);
            from = to;
        }
    }

    void step() const {
        const VerbsObject* queue = context_.objects.find_any(event_.handle);
        const auto step = static_cast<DriverStep>(event_.value);
        if (tracing() && queue != nullptr && step < DriverStep::count) {
            trace(stage_of(step), queue->latest_post, started(), ended_);
        }
    }

private:
    // A program that writes its own WQEs has posted them as it rings.
    void follow_doorbell(const model::Ringing& ringing, const std::uint8_t* bytes) const {
        const bool is_copy =
            ringing.kind == model::Ringing::Kind::blueflame_part && event_.size >= model::WqeHead::size;
        const model::WqeHead rung = is_copy ? adapter_.family.head_of(bytes) : ringing.wqe;
        KernelQp* qp =
            is_copy || ringing.kind == model::Ringing::Kind::send ? adapter_.qps.find(rung.qpn) : nullptr;
        if (qp == nullptr || qp->owner != &context_ || !qp->send_ring) {
            return;
        }
        qp->followed.rung = rung.counter + rung.chunks();
        if (event_.is_direct_store()) {
            for (const std::uint32_t size : follow_send_ring(*qp, rung)) {
                note_send(*qp, size);
            }
        } else if (tracing()) {
            follow_send_ring(*qp, rung);
        }
    }

    void note_send(KernelQp& qp, std::uint32_t size) const {
        adapter_.posted += {1, size};
        const std::uint32_t sequence = qp.sends.post(ended_, now_);
        trace_post(stage::post_send, qp, WorkQueue::send, qp.qpn.get(), sequence);
        // A QP that was reset counts from 0 again, so this ends any loan of an older request of that number.
        if (IncidentSink* sink = adapter_.cluster.incidents(); sink != nullptr && sink->follows_requests) {
            sink->note_loan(
                {request_id(adapter_.lid, WorkQueue::send, qp.qpn.get(), sequence), adapter_.lid});
        }
    }

    bool tracing() const { return adapter_.probes != nullptr; }
    Time started() const { return std::clamp(event_.started, Time{}, ended_); }

    void trace_post(const Stage& stage, VerbsObject& queue, WorkQueue kind, std::uint32_t number,
                    std::uint32_t sequence) const {
        if (tracing()) {
            queue.latest_post = request_id(adapter_.lid, kind, number, sequence);
            trace(stage, queue.latest_post, started(), ended_);
        }
    }

    void trace(const Stage& stage, RequestId request, Time from, Time to) const {
        adapter_.probes->record(
            {stage, adapter_.cpu(origin_.core), request, RequestId::none, from, from, to, 0, {}, origin_});
    }

    Context& context_;
    KernelAdapter& adapter_;
    const DriverEvent& event_;
    const ProgramOrigin& origin_;
    Time now_;
    Time ended_;
};

}  // namespace

void replay_driver_event(Context& context, const DriverEvent& event, const std::uint8_t* bytes,
                         const ProgramOrigin& origin) {
    const Replay replay(context, event, origin);
    switch (event.kind) {
        case DriverEvent::Kind::mmio_write:
            return replay.write_mmio(bytes);
        case DriverEvent::Kind::send_posted:
            return replay.post_send();
        case DriverEvent::Kind::receive_posted:
            return replay.post_receive();
        case DriverEvent::Kind::shared_receive_posted:
            return replay.post_shared_receive();
        case DriverEvent::Kind::polled:
            return replay.poll();
        case DriverEvent::Kind::step:
            return replay.step();
        case DriverEvent::Kind::send_refused:
        case DriverEvent::Kind::receive_refused:
        case DriverEvent::Kind::room_made:
        case DriverEvent::Kind::buffer_lent:
            return replay_for_diagnosis(context, event, bytes);
        case DriverEvent::Kind::complained:
            return report_complaint(context.adapter, bytes_as<Complaint>(event, bytes));
        case DriverEvent::Kind::address_made:
            return review_address(context.adapter, bytes_as<ibv_ah_attr>(event, bytes));
        case DriverEvent::Kind::activity:
        case DriverEvent::Kind::sample:
        case DriverEvent::Kind::span:
            return;
    }
}

}  // namespace hcasim::host
