// Loads a timeline with a JSON parser that shares no code with the writer.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hcasim/time.h"

namespace hcasim::test {

// One stay of a request at a resource. Names are as docs/trace.md gives them; absent ones are empty.
struct TraceEvent {
    std::string stage;
    std::string block;
    int node = 0;
    int adapter = 0;
    int unit = 0;
    int lane = 0;
    std::string request;
    std::string cause;
    Time queued{};
    Time started{};
    Time ended{};
    std::uint32_t bytes = 0;
    std::string evidence;
    std::string data;

    // Where a viewer draws it.
    int track = 0;
    std::int64_t drawn_from_ns = 0;
    std::int64_t drawn_to_ns = 0;
};

struct TraceArrow {
    std::string name;
    std::size_t from = 0;  // indices into Trace::events
    std::size_t to = 0;
};

struct Trace {
    int format = 0;
    std::vector<std::string> command_line;
    bool complete = false;
    Time end{};
    std::vector<TraceEvent> events;  // in the order of the file
    std::vector<TraceArrow> arrows;

    // Both in order of starting.
    std::vector<TraceEvent> of_request(const std::string& request) const;
    std::vector<TraceEvent> of_block(const std::string& block) const;
};

// Throws unless the file is valid JSON, every stay is on a declared track, and every arrow joins two stays.
Trace load_trace(const std::string& path);

}  // namespace hcasim::test
