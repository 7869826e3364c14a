// What an adapter has done since it was made. Unlike probes, these cost almost nothing, and are always kept.
#pragma once

#include <cstdint>

namespace hcasim::model {

struct Activity {
    std::uint64_t doorbells = 0;  // of send queues
    std::uint64_t blueflame_writes = 0;
    std::uint64_t dma_reads = 0;  // of any kind, however many TLPs each takes
    std::uint64_t wqe_reads = 0;  // of send queues
    std::uint64_t payload_reads = 0;
};

}  // namespace hcasim::model
