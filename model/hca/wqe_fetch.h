// Brings send WQEs into the adapter. A doorbell carries no index, so each is answered with a read, even if
// an earlier one has brought its WQE. Further reads follow, one at a time, until an owner bit says stop.
// BlueFlame carries the WQE itself, which saves the read if all WQEs before it have arrived.
#pragma once

#include <cstdint>

#include "model/hca/dma_engine.h"
#include "model/hca/queue_pair.h"
#include "model/hca/send_scheduler.h"

namespace hcasim::model {

class Completer;

class WqeFetch final : public Module {
public:
    WqeFetch(const sc_core::sc_module_name& name, const Site& site, DmaEngine& dma,
             Pool<SendRequest>& requests, Completer& completer, SendScheduler& sends);

    // False if a doorbell or BlueFlame write that left the core at `stored` is lost, as it came before RTS.
    bool hears(QueuePair& qp, Time stored);
    // Returns the request that the doorbell was most likely rung for.
    RequestId on_doorbell(QueuePair& qp);
    // Returns whether it took the WQE.
    bool on_blueflame(QueuePair& qp, const std::uint8_t* wqe, std::uint32_t size);
    // Reads on, if there is something to look for and room for it.
    void resume(QueuePair& qp);

private:
    struct Fetch {
        QueuePairPtr qp;
        std::uint32_t first = 0;
        bool reads_on = false;
    };

    void read_ring(QueuePair& qp, std::uint32_t first, std::uint32_t bytes, bool reads_on);
    void on_wqes(const DmaResult& read);
    SendRequest& accept(QueuePair& qp, const std::uint8_t* wqe, std::uint32_t size);

    DmaEngine& dma_;
    Pool<SendRequest>& requests_;
    Completer& completer_;
    SendScheduler& sends_;
    Fifo<Fetch> fetches_;
};

}  // namespace hcasim::model
