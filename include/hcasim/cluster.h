// A whole simulated system: nodes, their adapters, and the fabric between them.
// This header hides SystemC. A process can build only one cluster, as SystemC elaborates once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "hcasim/cores.h"
#include "hcasim/fault_plan.h"
#include "hcasim/host_memory.h"
#include "hcasim/parameters.h"
#include "hcasim/probe.h"

namespace hcasim {
class IncidentSink;
}

namespace hcasim::model {

class Firmware;
struct Activity;

class Node {
public:
    virtual ~Node() = default;

    virtual Cores& cores() = 0;
    virtual Firmware& firmware(int adapter) = 0;
    virtual const Activity& activity(int adapter) const = 0;

    // A store to the adapter's BAR 2 that leaves a core at `time`, which may lie ahead of the model.
    virtual void mmio_write(int adapter, Time time, std::uint64_t offset, const void* data,
                            std::size_t size) = 0;

    // The handler runs when an MSI-X message reaches the host.
    virtual void on_interrupt(int adapter, std::function<void(int vector)> handler) = 0;

    // When the first memory write or interrupt that is already on its way to this host lands, or never.
    virtual Time next_arrival() const = 0;
};

class Cluster {
public:
    // One node for each memory. `probes` and `incidents` may be null.
    Cluster(const config::Parameters& parameters, const std::vector<HostMemory*>& memories, ProbeSink* probes,
            IncidentSink* incidents = nullptr, const FaultPlan& faults = {});
    ~Cluster();

    Node& node(int index);
    IncidentSink* incidents() const;

    FaultTally fault_tally() const;
    // Whether an outage will begin or end without anybody's doing.
    bool awaits_outage() const;

    Time now() const;
    // The earliest pending event, or never.
    Time next_event() const;
    // The least time from any event, or any MMIO store, to a new arrival at a host.
    Time lookahead() const;
    // The least time from anything that one host does to a new arrival at another.
    Time remote_lookahead() const;

    // Runs every event up to and including `limit`, after which now() is `limit`. Returns sooner, with
    // now() at that event, if an event calls pause().
    void run_until(Time limit);
    void pause();
    // Calls `driver` as a SystemC process, which makes its calls of run_until() cheap. The kernel's time
    // follows the model's from one such slice to the next.
    void drive(const std::function<void()>& driver);

    // Lets host software, such as an interrupt handler, act at a later moment. Equal times keep their order.
    void schedule(Time time, std::function<void()> action);

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace hcasim::model
