// Plays a timeline back as the probes that it was written from, in bounded memory.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include "hcasim/probe.h"
#include "tools/trace/run_description.h"

namespace hcasim::trace {

// The file ends in the middle. All that came before has been played.
class TruncatedTimeline : public std::runtime_error {
public:
    using runtime_error::runtime_error;
};

struct Playback {
    // Called once, before any probe. Returns the sink for them; their stage names live as long as the
    // process.
    std::function<ProbeSink&(const RunDescription&)> begin;
    // Called now and then with the share of the file that has been read, if its size is known.
    std::function<void(double)> progress = nullptr;
};

// Throws std::exception, naming the path and the cause, unless the file is a timeline of ours.
RunEnd read_timeline(const std::string& path, const Playback& playback);

}  // namespace hcasim::trace
