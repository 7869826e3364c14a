// Brings send WQEs into the adapter. A doorbell carries no index, so the fetch reads on until an owner bit
// says stop. BlueFlame carries the WQE itself, which saves that read if the queue is idle.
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
    // Takes the WQE, unless the queue is busy or the WQE is not the next.
    bool on_blueflame(QueuePair& qp, const std::uint8_t* wqe, std::uint32_t size);
    // Fetches, if there is something to look for and room for it.
    void resume(QueuePair& qp);

private:
    struct Fetch {
        QueuePairPtr qp;
        std::uint32_t count = 0;
        Time wanted{};
    };

    void on_wqes(const DmaResult& read);
    void accept(QueuePair& qp, const std::uint8_t* wqe, std::uint32_t size);

    DmaEngine& dma_;
    Pool<SendRequest>& requests_;
    Completer& completer_;
    SendScheduler& sends_;
    Fifo<Fetch> fetches_;
};

}  // namespace hcasim::model
