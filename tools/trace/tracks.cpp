#include "tools/trace/tracks.h"

#include <algorithm>

namespace hcasim::trace {

Tracks::Placement Tracks::place(const Resource& resource, std::int64_t start, std::int64_t end) {
    const std::uint64_t key = std::uint64_t{resource.node} << 32 | std::uint64_t{resource.adapter} << 24 |
                              static_cast<std::uint64_t>(resource.block) << 16 | resource.unit;
    std::vector<Lane>& lanes = lanes_[key];
    auto lane =
        std::find_if(lanes.begin(), lanes.end(), [&](const Lane& each) { return each.free_from <= start; });
    const bool is_new = lane == lanes.end() && lanes.size() < max_lanes;
    if (is_new) {
        lane = lanes.insert(lane, {track_count_++, end});
    } else if (lane == lanes.end()) {
        --lane;
    }
    lane->free_from = std::max(lane->free_from, end);
    return {lane->track, static_cast<int>(lane - lanes.begin()), is_new};
}

}  // namespace hcasim::trace
