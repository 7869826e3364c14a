// Each RC QP's ACK timeout and RNR wait. A deadline moves with every packet, so its alarm is left where it
// is, and looks again when it goes off.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "model/hca/queue_pair.h"
#include "model/hca/send_scheduler.h"
#include "model/sim/module.h"

namespace hcasim::model {

class RetryTimers final : public Module {
public:
    RetryTimers(const sc_core::sc_module_name& name, const Site& site, SendScheduler& sends,
                DiagnosticCounters& counters);

    // After a packet was sent or acknowledged.
    void restart(QueuePair& qp);
    void wait_for_receiver(QueuePair& qp, Time delay) { set(qp, now() + delay); }
    void cancel(QueuePair& qp);

private:
    void set(QueuePair& qp, Time deadline);
    void expire();

    SendScheduler& sends_;
    DiagnosticCounters& counters_;
    std::map<std::pair<Time, std::uint64_t>, QueuePair*> alarms_;  // by time and QP serial
    Timer timer_;
};

}  // namespace hcasim::model
