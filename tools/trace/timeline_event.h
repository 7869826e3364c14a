// One event of a timeline as the parser found it, and its way back to a probe.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "tools/trace/run_description.h"
#include "tools/trace/timeline_layout.h"

namespace hcasim::trace {

// Says what is wrong with a timeline's content.
class BadTimeline : public std::runtime_error {
public:
    using runtime_error::runtime_error;
};

// Nothing for a key that a later version added.
std::optional<ArgKey> parse_arg_key(std::string_view name);

// An event with its `args`. A number that is missing is negative, and a text empty.
class TimelineEvent {
public:
    TimelineEvent() { clear(); }
    void clear();

    std::int64_t& number(ArgKey key) { return numbers_[static_cast<std::size_t>(key)]; }
    std::string& text(ArgKey key) { return texts_[static_cast<std::size_t>(key)]; }
    const std::string& text(ArgKey key) const { return texts_[static_cast<std::size_t>(key)]; }
    bool has_number(ArgKey key) const { return numbers_[static_cast<std::size_t>(key)] != -1; }
    // Throws unless it is there, and from 0 to `highest`.
    std::int64_t bounded(ArgKey key, std::int64_t highest) const;

    std::string name;
    std::int64_t track = -1;

private:
    std::array<std::int64_t, arg_names.size()> numbers_{};
    std::array<std::string, arg_names.size()> texts_;
};

// Checks what a timeline says of its run.
void settle_description(RunDescription& run, std::int64_t format, std::int64_t nodes, std::int64_t adapters);

class EventDecoder {
public:
    // Of a track, a thread or a site. Any other is ignored.
    void declare(const TimelineEvent& event);
    // Nothing for a stay in a block that a later version added. The evidence lasts until the next call.
    std::optional<Probe> decode_stay(const TimelineEvent& event);

private:
    void declare_track(const TimelineEvent& event);
    ProgramOrigin decode_origin(const TimelineEvent& event) const;
    Evidence decode_evidence(const TimelineEvent& event);

    std::unordered_map<std::int64_t, std::optional<Resource>> tracks_;
    std::unordered_map<std::int64_t, const ProgramThread*> threads_;
    std::unordered_map<std::int64_t, const CodeSite*> sites_;
    std::vector<std::uint8_t> evidence_;
};

}  // namespace hcasim::trace
