// Keeps each QP's send queue moving, and shares the processing units among the QPs. Whichever block has
// changed what a queue can do calls advance(). QPs take turns, and any unit that is free serves the next.
// A turn lasts for the WQEs that reached the adapter together, and for at most a quantum of bytes.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "model/hca/queue_pair.h"
#include "model/sim/latch.h"
#include "model/sim/module.h"

namespace hcasim::model {

class Completer;
class ProcessingUnit;
class Transmitter;
class WqeFetch;

class SendScheduler final : public Module {
public:
    SendScheduler(const sc_core::sc_module_name& name, const Site& site, Completer& completer,
                  WqeFetch& fetch, Transmitter& transmitter);

    // The first that is added is the first to get work.
    void add_unit(ProcessingUnit& unit) { idle_.insert(idle_.begin(), &unit); }

    // Completes what has finished, fetches WQEs into the room that this made, and queues the QP for a unit.
    void advance(QueuePair& qp);
    // `unit` has made a packet of `bytes` for `qp`.
    void on_packet_made(ProcessingUnit& unit, QueuePair& qp, std::uint32_t bytes, bool ends_turn);

private:
    void queue_for_next_turn(QueuePair& qp);
    void dispatch();

    Completer& completer_;
    WqeFetch& fetch_;
    Transmitter& transmitter_;
    std::deque<QueuePairPtr> ready_;
    std::vector<ProcessingUnit*> idle_;
    std::uint64_t packets_begun_ = 0;
    Latch room_;
};

}  // namespace hcasim::model
