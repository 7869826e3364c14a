// Tells someone who watches a long run that it is getting on.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "hcasim/time.h"

namespace hcasim::host {

// The programs write to the same terminal, so this gives whole lines, ever more rarely, and redraws nothing.
class Progress {
public:
    using Clock = std::chrono::steady_clock;

    explicit Progress(Clock::time_point start) : start_(start) {}

    bool is_due(Clock::time_point now) const { return now - start_ >= due_; }
    // Nothing unless sends were posted since the last call, as an idle shell needs no commentary.
    std::optional<std::string> line(Clock::time_point now, Time simulated, std::uint64_t sends);

private:
    Clock::time_point start_;
    std::chrono::seconds due_{5};
    std::uint64_t sends_ = 0;
};

}  // namespace hcasim::host
