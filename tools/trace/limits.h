// Narrows a recording to a span of time, to some nodes or to some QPs.
#pragma once

#include <cstdint>
#include <set>

#include "hcasim/probe.h"
#include "tools/trace/recent_requests.h"

namespace hcasim::trace {

// An empty set stands for all.
struct Limits {
    Time from{};
    Time to = never;
    std::set<int> nodes;
    std::set<std::uint32_t> qps;

    bool is_partial() const { return !nodes.empty() || !qps.empty(); }
};

class ProbeFilter {
public:
    explicit ProbeFilter(Limits limits);

    bool admits(const Probe& probe);

private:
    bool serves_chosen_qp(const Probe& probe);
    bool is_on_chosen_qp(RequestId request) const;

    Limits limits_;
    // Receives that a chosen QP's send consumed. Their later stays no longer name it.
    RecentRequests<bool> consumed_;
};

}  // namespace hcasim::trace
