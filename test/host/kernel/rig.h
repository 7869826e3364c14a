#pragma once

#include <vector>

#include "hcasim/cluster.h"
#include "hcasim/parameters.h"
#include "host/kernel/kernel.h"
#include "host/memory/bus_memory.h"
#include "test/host/memory/own_memory.h"

namespace hcasim::test {

// One node with two adapters on a switch, and its kernel.
struct Rig final : ProbeSink {
    static config::Parameters two_adapters() {
        config::Parameters parameters = config::defaults();
        parameters.host.adapters = 2;
        return parameters;
    }

    explicit Rig(config::Parameters chosen = two_adapters()) : parameters(std::move(chosen)) {}

    void record(const Probe& probe) override {
        if (probe.resource.block == Block::cpu) {
            cpu_probes.push_back(probe);
        }
    }
    void run_for(Time duration) { cluster.run_until(cluster.now() + duration); }

    config::Parameters parameters;
    std::vector<Probe> cpu_probes;
    host::BusMemory memory{[this] { return cluster.now(); }, nullptr};
    model::Cluster cluster{parameters, {&memory}, this};
    host::Kernel kernel{parameters, cluster, 0, memory, this};
};

}  // namespace hcasim::test
