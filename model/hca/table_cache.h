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
    // Traces know each by its number.
    enum class Table : std::uint8_t { qp_contexts, mtt, send_contexts };

    TableCache(const sc_core::sc_module_name& name, const Site& site, Table table, DmaEngine& dma);

    // On a miss, `latch` waits for a DMA read.
    void use(std::uint64_t key, RequestId request, Latch& latch);
    void preload(std::uint64_t key) { keys_.touch(key); }

private:
    struct Traits {
        std::int64_t capacity;
        std::size_t ways;
        std::uint32_t entry_size;
        Stage miss;
    };
    struct Miss {
        RequestId request = RequestId::none;
        Latch* latch = nullptr;
    };

    static Traits traits_of(Table table, const config::HcaParameters& hca);

    Traits traits_;
    DmaEngine& dma_;
    LruSet keys_;
    Fifo<Miss> misses_;
};

}  // namespace hcasim::model
