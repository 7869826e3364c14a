// Completion queues: writing CQEs, noticing an overrun, and deciding when an armed CQ raises its event.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"
#include "hcasim/firmware.h"
#include "model/hca/dma_engine.h"
#include "model/hca/event_queues.h"

namespace hcasim::model {

struct Completion {
    CompletionEntry entry;
    bool solicited = false;
    RequestId request = RequestId::none;
    RequestId cause = RequestId::none;
    Time ready{};
};

class CompletionQueues final : public Module {
public:
    CompletionQueues(const sc_core::sc_module_name& name, const Site& site, DmaEngine& dma,
                     EventQueues& events, DiagnosticCounters& counters);

    void create(std::uint32_t cqn, const CqContext& context);
    void destroy(std::uint32_t cqn);
    void moderate(std::uint32_t cqn, std::uint16_t count, Time period);
    void resize(std::uint32_t cqn, BusAddress ring, std::uint8_t log_size);
    CqStatus query(std::uint32_t cqn) const;
    bool exists(std::uint32_t cqn) const { return queues_.count(cqn) > 0; }
    std::uint64_t clock() const;

    // Returns false if the CQ has overrun, or is gone.
    bool push(std::uint32_t cqn, const Completion& completion);
    // Drops what a QP has completed but the adapter has not yet written.
    void forget(std::uint32_t cqn, std::uint32_t qpn);
    void forget_xrc_receives(std::uint32_t cqn, std::uint32_t srqn);
    void on_doorbell(std::uint32_t uar, const Arming& arming);

private:
    struct Waiting : Completion {
        std::vector<std::uint8_t> payload;  // as the packet has gone
    };

    struct Queue {
        Queue(CompletionQueues& owner, std::uint32_t cqn, const CqContext& settings);

        std::uint32_t slots() const { return 1U << context.log_size; }
        std::uint32_t produced_since(std::uint32_t index) const {
            return (produced - index) & card::mask_24_bits;
        }
        bool seems_full() const { return produced_since(consumed) >= slots(); }

        std::uint32_t number;
        CqContext context;
        std::uint32_t produced = 0;
        std::uint32_t consumed = 0;  // as the doorbell record last said
        bool reading_record = false;
        bool overrun = false;
        Fifo<Waiting> waiting;  // for the record to show room

        std::optional<card::ArmCommand> armed;
        std::uint32_t arm_sequence = 0;
        std::optional<std::uint32_t> fired_sequence;
        std::optional<std::uint32_t> last_solicited;
        std::uint32_t last_notified = 0;
        RequestId latest = RequestId::none;

        std::uint16_t moderation_count = 0;
        Time moderation_period{};
        std::uint32_t unannounced = 0;
        Timer moderation_timer;
    };

    template <typename Predicate>
    void forget_if(std::uint32_t cqn, Predicate is_forgotten);
    void write(Queue& queue, Completion completion);
    void read_record(Queue& queue);
    void on_record(Queue& queue, const DmaResult& read);
    void announce(Queue& queue, std::uint32_t entries);
    void fire(Queue& queue);

    const Family& family_;
    DmaEngine& dma_;
    EventQueues& events_;
    DiagnosticCounters& counters_;
    std::unordered_map<std::uint32_t, std::shared_ptr<Queue>> queues_;
    Fifo<std::weak_ptr<Queue>> record_reads_;
};

}  // namespace hcasim::model
