// Reads receive WQEs, several at a time and ahead of need. Posting a receive rings no doorbell, so the
// adapter looks at the doorbell record when the WQEs that it knows of run low.
#pragma once

#include <cstdint>

#include "model/hca/dma_engine.h"
#include "model/hca/event_queues.h"
#include "model/hca/queue_pair.h"
#include "model/hca/record_watch.h"

namespace hcasim::model {

class Completer;

class ReceiveFetch final : public Module {
public:
    enum class Outcome : std::uint8_t { taken, empty, wait };

    ReceiveFetch(const sc_core::sc_module_name& name, const Site& site, DmaEngine& dma, EventQueues& events,
                 const QpTable& qps, Completer& completer);

    // Gives the QP a receive for a packet that came at `arrival`. If it must wait, `latch` says when to ask
    // again.
    Outcome take(QueuePair& qp, Time arrival, RequestId cause, Latch& latch);
    // Makes sure that the adapter sees everything posted until now.
    void refresh(ReceiveQueue& queue);

private:
    std::uint32_t batch(const ReceiveQueue& queue) const;
    // The QP that the queue belongs to, if that is in the error state.
    QueuePair* failed_owner(const ReceiveQueue& queue) const;
    void start(ReceiveQueue& queue, bool read_record);
    void on_record(const DmaResult& read);
    void on_wqes(const DmaResult& read);
    void accept_wqes(ReceiveQueue& queue, const DmaResult& read);
    void trace_match(const ReceiveRequest& request, RequestId cause) const;

    DmaEngine& dma_;
    EventQueues& events_;
    const QpTable& qps_;
    Completer& completer_;
    Fifo<ReceiveQueuePtr> fetches_;
    RecordWatch watch_;
};

}  // namespace hcasim::model
