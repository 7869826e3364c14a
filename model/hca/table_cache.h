// QP contexts and the MTT live in host memory, and the adapter caches them. Only the time of a miss is
// modelled.
#pragma once

#include <cstdint>

#include "model/hca/dma_engine.h"
#include "model/hca/lru_set.h"
#include "model/sim/latch.h"

namespace hcasim::model {

class TableCache final : public Module {
public:
    enum class Table : std::uint8_t { qp_contexts, mtt };

    TableCache(const sc_core::sc_module_name& name, const Site& site, Table table, DmaEngine& dma);

    // On a miss, `latch` waits for a DMA read.
    void use(std::uint64_t key, RequestId request, Latch& latch);
    void preload(std::uint64_t key) { lines_.touch(key); }

private:
    struct Miss {
        RequestId request = RequestId::none;
        Latch* latch = nullptr;
    };

    Table table_;
    DmaEngine& dma_;
    LruSet lines_;
    Fifo<Miss> misses_;
};

}  // namespace hcasim::model
