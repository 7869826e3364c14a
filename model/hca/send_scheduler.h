// Keeps each QP's send queue moving. Whichever block has changed what the queue can do calls advance().
#pragma once

#include <memory>
#include <vector>

#include "model/hca/queue_pair.h"

namespace hcasim::model {

class Completer;
class ProcessingUnit;
class WqeFetch;

using ProcessingUnits = std::vector<std::unique_ptr<ProcessingUnit>>;

class SendScheduler {
public:
    SendScheduler(Completer& completer, WqeFetch& fetch, ProcessingUnits& units)
        : completer_(completer), fetch_(fetch), units_(units) {}

    // Completes what has finished, fetches WQEs into the room that this made, and hands the QP to its unit.
    void advance(QueuePair& qp);

private:
    ProcessingUnit& unit_of(const QueuePair& qp) const { return *units_[qp.serial % units_.size()]; }

    Completer& completer_;
    WqeFetch& fetch_;
    ProcessingUnits& units_;
};

}  // namespace hcasim::model
