// A receive that is posted to a QP in the error state must be flushed, though no doorbell announces it and no
// packet asks for it. So the adapter polls that QP's doorbell record, less often the longer it stays the
// same.
#pragma once

#include <functional>
#include <map>

#include "model/hca/dma_engine.h"
#include "model/hca/receive_queue.h"

namespace hcasim::model {

class RecordWatch {
public:
    RecordWatch(Scheduler& scheduler, DmaEngine& dma, std::function<void(ReceiveQueue&)> on_change);

    // Until the record changes, or the queue is retired.
    void watch(ReceiveQueue& queue);

private:
    struct Look {
        ReceiveQueuePtr queue;
        Time watched_since{};
        bool has_changed = false;
    };

    void look(Look due);
    void on_record(Look next, const DmaResult& read);
    void serve_next();

    Scheduler& scheduler_;
    DmaEngine& dma_;
    std::function<void(ReceiveQueue&)> on_change_;
    std::multimap<Time, Look> looks_;
    Timer timer_;
};

}  // namespace hcasim::model
