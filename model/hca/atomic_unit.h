// Carries out atomics as a DMA read and a DMA write. The receive pipeline stands still between the two, so
// they are atomic among the adapter's QPs, though not against the host, and go one at a time.
#pragma once

#include <cstdint>

#include "model/hca/scatter.h"

namespace hcasim::model {

class AtomicUnit final : public Module {
public:
    AtomicUnit(const sc_core::sc_module_name& name, const Site& site, const MemoryTable& memory,
               DmaEngine& dma, Scatter& scatter);

    // Once it is written, the arrival's operand is the original value.
    Scatter::Outcome execute(const QueuePair& qp, Arrival& arrival);

private:
    void on_operand(const DmaResult& read);

    const MemoryTable& memory_;
    DmaEngine& dma_;
    Scatter& scatter_;
    Translation translation_;
    Arrival* waiting_ = nullptr;
    Timer timer_;
};

}  // namespace hcasim::model
