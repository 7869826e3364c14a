// Brings send WQEs into the adapter: by reads of the ring, or by BlueFlame, which carries the WQE itself and
// saves the read if all WQEs before it have arrived. How WQEs are found in a ring depends on the family.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "model/hca/dma_engine.h"
#include "model/hca/family.h"
#include "model/hca/queue_pair.h"
#include "model/hca/send_scheduler.h"

namespace hcasim::model {

class Completer;

struct RingRead {
    QueuePairPtr qp;
    std::uint32_t first = 0;  // the slot at which it starts, free-running
    bool reads_on = false;    // it answers no doorbell
};

class SendRingReader {
public:
    virtual ~SendRingReader() = default;

    // Returns the number of the request that the doorbell was most likely rung for.
    virtual std::uint32_t on_doorbell(QueuePair& qp, const WqeHead& rung) = 0;
    // The same, for a BlueFlame copy that the adapter does not take.
    virtual std::uint32_t on_unused_copy(QueuePair& qp, const WqeHead& copy) = 0;
    // Whether a BlueFlame copy is of the WQE that the adapter would read next.
    virtual bool is_next(const QueuePair& qp, const WqeHead& copy) const = 0;
    // Reads on, if there is something to look for and room for it.
    virtual void resume(QueuePair& qp) = 0;
    // Passes each whole WQE to WqeFetch::take_read. Returns the last, or null.
    virtual SendRequest* on_read(const RingRead& asked, const DmaResult& read) = 0;
};

class WqeFetch final : public Module {
public:
    WqeFetch(const sc_core::sc_module_name& name, const Site& site, DmaEngine& dma,
             Pool<SendRequest>& requests, Completer& completer, SendScheduler& sends);

    // False if a doorbell or BlueFlame write that left the core at `stored` is lost, as it came before RTS.
    bool hears(QueuePair& qp, Time stored);
    RequestId on_doorbell(QueuePair& qp, const WqeHead& rung) {
        return send_id(qp.number, reader_->on_doorbell(qp, rung));
    }
    // Returns the request, and whether it took the WQE. That is in the ring too, so a copy can always serve
    // as a doorbell.
    std::pair<RequestId, bool> on_blueflame(QueuePair& qp, const std::uint8_t* wqe, std::uint32_t size);
    void resume(QueuePair& qp) { reader_->resume(qp); }

    // For the reader. A read ends at the end of the ring at the latest.
    void read_ring(const RingRead& asked, std::uint32_t bytes);
    SendRequest& take_read(QueuePair& qp, const std::uint8_t* wqe, std::uint32_t size, const DmaResult& read,
                           bool is_first);

private:
    void on_wqes(const DmaResult& read);
    SendRequest& accept(QueuePair& qp, const std::uint8_t* wqe, std::uint32_t size);

    const Family& family_;
    DmaEngine& dma_;
    Pool<SendRequest>& requests_;
    Completer& completer_;
    SendScheduler& sends_;
    std::unique_ptr<SendRingReader> reader_;
    Fifo<RingRead> reads_;
};

}  // namespace hcasim::model
