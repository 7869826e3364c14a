// One event of a timeline as the parser found it, and its way back to a probe.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "hcasim/probe.h"
#include "tools/trace/run_description.h"

namespace hcasim::trace {

// Says what is wrong with a timeline's content.
class BadTimeline : public std::runtime_error {
public:
    using runtime_error::runtime_error;
};

// The members of an event and of its `args`. A number that is missing is negative.
struct TimelineEvent {
    std::string phase, name, block, request, cause, evidence, data;
    std::int64_t track = -1, queued = -1, started = -1, ended = -1, bytes = 0;
    std::int64_t node = -1, adapter = -1, unit = -1, format = -1;

    void clear();
};

class EventDecoder {
public:
    void declare_track(const TimelineEvent& event);
    // Nothing for a stay in a block that a later version added. The evidence lasts until the next call.
    std::optional<Probe> decode_stay(const TimelineEvent& event);

private:
    Evidence decode_evidence(const TimelineEvent& event);

    std::unordered_map<std::int64_t, std::optional<Resource>> tracks_;
    std::vector<std::uint8_t> evidence_;
};

}  // namespace hcasim::trace
