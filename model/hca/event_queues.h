// Event queues. An armed EQ interrupts once, and then waits for
// its doorbell.
#pragma once

#include <cstdint>
#include <map>

#include "hcasim/card/events.h"
#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"
#include "hcasim/firmware.h"
#include "model/hca/dma_engine.h"
#include "model/hca/family.h"
#include "model/hca/msix_table.h"

namespace hcasim::model {

class EventQueues final : public Module {
public:
    EventQueues(const sc_core::sc_module_name& name, const Site& site, DmaEngine& dma, MsixTable& msix);

    void create(std::uint32_t eqn, const EqContext& context);
    void map_async_events(std::uint32_t eqn);
    bool exists(std::uint32_t eqn) const { return queues_.count(eqn) > 0; }

    void raise_completion(std::uint32_t eqn, std::uint32_t cqn, RequestId request);
    // `number` is that of the QP, CQ or SRQ.
    void raise_async(card::EventType type, std::uint32_t number);
    void raise_port_change(bool active);
    void on_doorbell(const Arming& arming);

private:
    struct Event {
        EventEntry entry;
        RequestId request = RequestId::none;
    };

    struct Queue {
        EqContext context;
        std::uint32_t produced = 0;
        std::uint32_t consumed = 0;
        bool armed = true;
        RequestId latest = RequestId::none;
        // Events that found the ring full. A card would lose them, and its driver sizes rings to prevent
        // that.
        Fifo<Event> waiting;

        std::uint32_t unconsumed() const { return (produced - consumed) & card::mask_24_bits; }
    };

    void serve(Queue& queue);

    const Family& family_;
    DmaEngine& dma_;
    MsixTable& msix_;
    std::map<std::uint32_t, Queue> queues_;
    Queue* async_queue_ = nullptr;
};

}  // namespace hcasim::model
