// Gives each stay a track. Viewers hide slices that overlap on one track without nesting, so a resource that
// serves several requests at once gets as many lanes as it needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "hcasim/probe.h"

namespace hcasim::trace {

class Tracks {
public:
    // Beyond this, stays share the last lane, which bounds time and memory.
    static constexpr std::size_t max_lanes = 1024;

    struct Placement {
        int track = 0;  // counts from 0 over all resources
        int lane = 0;
        bool is_new = false;
    };

    Placement place(const Resource& resource, std::int64_t start, std::int64_t end);

private:
    struct Lane {
        int track;
        std::int64_t free_from;
    };

    std::unordered_map<std::uint64_t, std::vector<Lane>> lanes_;
    int track_count_ = 0;
};

}  // namespace hcasim::trace
