// Turns WQEs, and the responses that a QP owes, into packets. A QP belongs to one unit, which serves its QPs
// in turn, a packet at a time, and stands still while a cache misses.
#pragma once

#include <cstdint>
#include <vector>

#include "model/hca/gather.h"
#include "model/hca/retry_timers.h"
#include "model/hca/table_cache.h"

namespace hcasim::model {

class ProcessingUnit final : public Module {
public:
    struct Neighbours {
        MemoryTable& memory;
        DmaEngine& dma;
        TableCache& contexts;
        TableCache& mtt;
        Gather& gather;
        Transmitter& transmitter;
        RetryTimers& retry_timers;
        Completer& completer;
        SendScheduler& sends;
    };

    ProcessingUnit(const sc_core::sc_module_name& name, const Site& site, std::uint16_t index,
                   const Neighbours& neighbours);

    // The QP may have something to send.
    void wake(QueuePair& qp);

private:
    // What the unit is working on. Without a packet it is a local operation, and without a payload a fault.
    struct Job {
        Outgoing outgoing;
        std::uint8_t* payload = nullptr;
        Stage stage;
        RequestId request = RequestId::none;
        Time queued{};
        Time duration{};
    };

    void serve();
    void begin_request(QueuePair& qp);
    bool translate(const Accessor& accessor, RequestId request, const Segment& range, std::uint32_t right);
    bool translate_request(const QueuePair& qp, const Requester::Step& step);
    void begin_local_operation(const SendRequest& request);
    void begin_response(QueuePair& qp);
    void build_packet(const ib::Headers& headers);
    void work();
    void finish();
    void finish_local_operation(QueuePair& qp, SendRequest& request);

    Neighbours neighbours_;
    Time wqe_time_;
    Time segment_time_;
    Rate inline_rate_;

    Fifo<QueuePairPtr> ready_;
    bool busy_ = false;
    Job job_;
    Translation translation_;
    std::vector<std::uint8_t> page_list_;
    Latch room_;
    Latch misses_;
    Timer timer_;
};

}  // namespace hcasim::model
