// Carries out atomics as a DMA read and a DMA write. The receive pipeline stands still between the two, so
// they are atomic among the adapter's QPs, though not against the host. The reads of a few may overlap.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "model/hca/scatter.h"

namespace hcasim::model {

class AtomicUnit final : public Module {
public:
    AtomicUnit(const sc_core::sc_module_name& name, const Site& site, const MemoryTable& memory,
               DmaEngine& dma, Scatter& scatter);

    // Once it is written, the arrival's operand is the original value.
    Scatter::Outcome execute(const QueuePair& qp, Arrival& arrival);

    // Whether the read of the head's operand has just begun, and others may join it.
    bool has_room() const {
        return !locks_.empty() &&
               static_cast<std::int64_t>(locks_.size()) < parameters().hca.atomics_in_flight;
    }
    // Takes the packets behind the head, in order, until it returns false. The head waits for their reads
    // too.
    bool read_early(const QueuePair& qp, const ib::Headers& headers, RequestId request);
    // For each packet as it reaches the head.
    EarlyOperand take_early_operand();

private:
    // One QP's atomics go in order. Memory is locked by its line within a page, which every mapping of it
    // shares.
    struct WordLock {
        std::uint32_t qpn;
        std::uint64_t line;
    };

    std::optional<std::uint64_t> locate(const QueuePair& qp, const ib::Headers& headers);
    void on_operand(const DmaResult& read);
    void compute();

    const MemoryTable& memory_;
    DmaEngine& dma_;
    Scatter& scatter_;
    Translation translation_;
    Arrival* waiting_ = nullptr;
    std::vector<WordLock> locks_;
    std::deque<EarlyOperand> early_operands_;
    Timer timer_;
};

}  // namespace hcasim::model
