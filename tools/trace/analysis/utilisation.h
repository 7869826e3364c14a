// How long each resource that serves one thing at a time was busy.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "hcasim/probe.h"
#include "tools/trace/analysis/coverage.h"

namespace hcasim::trace {

struct ResourceKind {
    std::string_view key;
    Block block;
    int unit;  // negative if each unit is a resource of its own
    std::string_view title;
    std::string_view remedy;
};

struct Load {
    const ResourceKind* kind = nullptr;
    Resource resource;
    Time busy{};
    double utilisation = 0;

    // Such as "processing unit 0 of node 1".
    std::string title() const;
};

// The work of a core's threads, in verbs or not.
Load load_of_core(int node, int core, Time busy, Time of);

class Utilisation {
public:
    void add(const Probe& probe);
    // Relative to `active`, and sorted in among the given `loads`, the busiest first.
    std::vector<Load> loads(Time active, std::vector<Load> loads = {}) const;

private:
    struct Entry {
        const ResourceKind* kind;
        Resource resource;
        Coverage busy;
    };

    std::unordered_map<std::uint64_t, Entry> entries_;
};

}  // namespace hcasim::trace
