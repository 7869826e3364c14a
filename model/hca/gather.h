// Fills packets with their payload, one DMA read for each data segment, and passes them on in order. A packet
// leaves only when it is whole, which is why latency grows faster below one MTU than above it. One that needs
// no read passes those of other QPs.
#pragma once

#include <cstdint>

#include "model/hca/dma_engine.h"
#include "model/hca/memory_table.h"
#include "model/hca/send_scheduler.h"
#include "model/hca/transmitter.h"
#include "model/sim/rate.h"

namespace hcasim::model {

class Completer;

// How fast DMA fills and drains the port's packet buffers.
Rate packet_buffer_rate(const config::Parameters& parameters);

class Gather final : public Module {
public:
    Gather(const sc_core::sc_module_name& name, const Site& site, DmaEngine& dma, Transmitter& transmitter,
           Completer& completer, SendScheduler& sends);

    // `payload` points into the packet. What `translation` does not cover is already there.
    void submit(Outgoing outgoing, std::uint8_t* payload, const Translation& translation);

private:
    struct Job {
        Outgoing outgoing;
        std::uint32_t size = 0;
        std::size_t reads_left = 0;
        Time streaming{};  // how long its data takes to cross PCIe
        bool failed = false;
    };

    void on_data(const DmaResult& read);
    void pass_on(Job job);

    DmaEngine& dma_;
    Transmitter& transmitter_;
    Completer& completer_;
    SendScheduler& sends_;
    TlpTiming pcie_;
    Rate buffer_rate_;
    Fifo<Job> jobs_;
    Time buffer_free_{};
};

}  // namespace hcasim::model
