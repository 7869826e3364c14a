// An adapter's event queues and their interrupt handler. Vector 0 serves asynchronous events, and each
// further one a completion vector. An EQ has the number of its vector.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "hcasim/card/events.h"
#include "hcasim/time.h"
#include "host/memory/bus_memory.h"
#include "model/hca/family.h"

namespace hcasim::host {

struct KernelAdapter;

// The one CQ that is the kernel's own.
inline constexpr std::uint32_t management_cqn = 1;

class Interrupts {
public:
    explicit Interrupts(KernelAdapter& adapter);
    Interrupts(const Interrupts&) = delete;
    Interrupts& operator=(const Interrupts&) = delete;

    std::uint32_t completion_vectors() const { return static_cast<std::uint32_t>(queues_.size()) - 1; }
    // Returns the EQN. The EQ is made when it is first wanted.
    std::uint32_t completion_eq(std::uint32_t completion_vector);

    std::function<void()> on_management_completion;
    std::function<void()> on_adapter_failure = [] {};

    int core_of(std::uint32_t eqn) const;
    std::uint64_t taken(std::uint32_t eqn) const { return queues_.at(eqn).interrupts; }

private:
    struct EventQueue {
        Pin ring;
        std::uint32_t slots = 0;
        std::uint32_t consumer_index = 0;
        std::uint64_t interrupts = 0;
    };

    void create_eq(std::uint32_t eqn, std::uint32_t slots);
    void enter_handler(std::uint32_t eqn);
    void serve(std::uint32_t eqn, Time raised, Time entered);
    std::vector<model::EventEntry> drain(EventQueue& queue) const;

    KernelAdapter& adapter_;
    std::vector<EventQueue> queues_;
};

}  // namespace hcasim::host
