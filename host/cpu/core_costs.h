// What everything costs a core. The preload and the kernel stand-in decide when to charge, and ask here how
// much.
#pragma once

#include <cstddef>

#include "hcasim/parameters.h"
#include "host/protocol/protocol.h"

namespace hcasim::host {

class CoreCosts {
public:
    // `parameters` must outlive this object.
    explicit CoreCosts(const config::Parameters& parameters) : parameters_(parameters) {}

    bool counts_instructions() const;
    // What a thread charges itself while it runs ahead of the model.
    protocol::ThreadCosts in_program() const;

    // Until a thread runs, or sees a store.
    Time spawn() const { return parameters_.os.spawn; }
    Time wakeup() const { return parameters_.os.wakeup; }
    Time cache_transfer() const { return parameters_.host.cache_transfer; }

    Time time_slice() const { return parameters_.os.time_slice; }

    // The kernel's work for a calling thread.
    Time uverbs_command() const { return parameters_.device.uverbs_command; }
    Time firmware_command() const { return parameters_.device.firmware_command; }
    Time pinning(std::size_t bytes) const;
    // Beyond the command to the firmware. `others` are the adapter's other QPs.
    Time creating_qp(std::size_t others) const;
    Time destroying_qp(std::size_t others) const;
    Time adapter_clock_read() const { return parameters_.device.clock_read; }

    // Its work on the core that takes an interrupt.
    Time interrupt_entry() const { return parameters_.device.interrupt_entry; }
    Time interrupt_events(std::size_t count) const;
    Time interrupt_exit() const { return parameters_.device.interrupt_exit; }
    Time cm_message() const { return parameters_.device.cm_message; }

private:
    const config::Parameters& parameters_;
};

}  // namespace hcasim::host
