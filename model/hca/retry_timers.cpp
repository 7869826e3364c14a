#include "model/hca/retry_timers.h"

#include <algorithm>

namespace hcasim::model {

RetryTimers::RetryTimers(const sc_core::sc_module_name& name, const Site& site, SendScheduler& sends,
                         DiagnosticCounters& counters)
    : Module(name, site, Block::transport),
      sends_(sends),
      counters_(counters),
      timer_(site.scheduler, [this] { expire(); }) {}

void RetryTimers::restart(QueuePair& qp) {
    if (qp.requester.waits_for_receiver()) {
        return;
    }
    const Time timeout = std::max(ack_timeout(qp.attributes.timeout), parameters().hca.min_ack_timeout);
    set(qp, timeout != never && qp.requester.awaits_response() ? now() + timeout : never);
}

void RetryTimers::set(QueuePair& qp, Time deadline) {
    if (deadline < qp.alarm) {
        alarms_.erase({qp.alarm, qp.serial});
        qp.alarm = deadline;
        alarms_[{deadline, qp.serial}] = &qp;
        timer_.fire_by(deadline);
    }
    qp.deadline = deadline;
}

void RetryTimers::cancel(QueuePair& qp) {
    alarms_.erase({qp.alarm, qp.serial});
    qp.alarm = qp.deadline = never;
    if (alarms_.empty()) {
        timer_.cancel();
    }
}

void RetryTimers::expire() {
    while (!alarms_.empty() && alarms_.begin()->first.first <= now()) {
        QueuePair& qp = *alarms_.begin()->second;
        alarms_.erase(alarms_.begin());
        qp.alarm = never;
        if (qp.deadline > now()) {
            set(qp, qp.deadline);
            continue;
        }
        qp.deadline = never;
        trace(qp.requester.waits_for_receiver() ? stage::rnr_timer : stage::ack_timeout,
              send_id(qp.number, qp.fetch.next_wqe - static_cast<std::uint32_t>(qp.requester.unfinished())),
              since(now()));
        counters_.sq_num_to += !qp.requester.waits_for_receiver() && qp.requester.awaits_response() ? 1 : 0;
        qp.requester.on_timer();
        sends_.advance(qp);
    }
    if (!alarms_.empty()) {
        timer_.fire_by(alarms_.begin()->first.first);
    }
}

}  // namespace hcasim::model
