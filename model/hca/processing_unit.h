// Turns WQEs, and the responses that a QP owes, into packets. The send scheduler gives it one packet at a
// time to make. It stands still while a cache misses.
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
        TableCache& send_contexts;
        TableCache& mtt;
        Gather& gather;
        Transmitter& transmitter;
        RetryTimers& retry_timers;
        Completer& completer;
        SendScheduler& sends;
    };

    ProcessingUnit(const sc_core::sc_module_name& name, const Site& site, std::uint16_t index,
                   const Neighbours& neighbours);

    // Makes the QP's next packet. Since `passed_since`, if ever, the QP has waited for the turns of others.
    void serve(QueuePair& qp, Time passed_since);

private:
    // What the unit is working on. Without a packet it is a local operation, and without a payload a fault.
    struct Job {
        Outgoing outgoing;
        std::uint8_t* payload = nullptr;
        Stage stage;
        RequestId request = RequestId::none;
        Time queued{};
        Time duration{};
        bool ends_turn = false;
    };

    void begin_request(QueuePair& qp);
    bool translate(const Accessor& accessor, RequestId request, const Segment& range, std::uint32_t right);
    bool translate_request(const QueuePair& qp, const Requester::Step& step);
    void begin_local_operation(const SendRequest& request);
    void begin_response(QueuePair& qp);
    void build_packet(const ib::Headers& headers);
    void trace_wait(const Stage& stage, Time until);
    void on_context_loaded();
    void load_translations();
    void work();
    void finish();
    void finish_local_operation(QueuePair& qp, SendRequest& request);

    Neighbours neighbours_;
    Time wqe_time_;
    Time segment_time_;
    Rate inline_rate_;

    Job job_;
    Translation translation_;
    std::vector<std::uint8_t> page_list_;
    Latch context_miss_;
    Latch misses_;
    Timer timer_;
};

}  // namespace hcasim::model
