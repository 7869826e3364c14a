// Writes the payload of arriving packets to host memory, one DMA write for each data segment.
#pragma once

#include <cstdint>

#include "model/hca/arrival.h"
#include "model/hca/queue_pair.h"
#include "model/hca/table_cache.h"
#include "model/sim/rate.h"

namespace hcasim::model {

class Scatter final : public Module {
public:
    enum class Outcome : std::uint8_t { written, wait, fault };

    // Where bytes go: from `offset` on in a list of buffers, whose keys must give `right`.
    struct Target {
        Accessor accessor;
        const Segments& segments;
        std::uint32_t offset = 0;
        std::uint32_t right = access::local_write;
    };

    Scatter(const sc_core::sc_module_name& name, const Site& site, const MemoryTable& memory, TableCache& mtt,
            DmaEngine& dma);

    // Books the engine for a packet that is ready at `ready`, and returns when its writes are to be issued.
    Time reserve(const Arrival& arrival, Time ready);
    // The packet had to wait for `delay` longer.
    void postpone(Time delay) { free_ += delay; }

    Outcome write(Arrival& arrival, const Target& target, const void* data, std::uint32_t size);

private:
    const MemoryTable& memory_;
    TableCache& mtt_;
    DmaEngine& dma_;
    TlpTiming pcie_;
    Rate buffer_rate_;
    Time list_time_;
    Time free_{};
    Time lists_free_{};
    std::uint32_t last_qpn_ = 0;
    Translation translation_;
};

}  // namespace hcasim::model
