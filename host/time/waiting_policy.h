// Chooses how the simulator and the threads wait for each other, from how the host has treated them lately.
//
// Spinning passes the baton at the speed of a cache line, but only between processors that nobody else wants.
// Yielding is next best, unless the host is loaded: then a yield gives away a whole time slice.
#pragma once

#include <chrono>

#include "host/protocol/protocol.h"

namespace hcasim::host {

using WallClock = std::chrono::steady_clock;
using WallTime = WallClock::duration;

class WaitingPolicy {
public:
    protocol::Waiting manner() const;

    // `was_quick`: the baton came back while the simulator spun.
    void note_turn(bool was_quick);
    void note_yield(WallClock::time_point began, WallClock::time_point ended);
    void note_time(WallClock::time_point now) { is_loaded_ = now < yield_again_at_; }

private:
    bool is_loaded_ = false;
    WallClock::time_point yield_again_at_{};
    WallTime abstention_{};

    int turns_on_trial_ = 0;
    int slow_turns_ = 0;
    int turns_until_trial_ = 0;
    int rest_ = 0;
};

}  // namespace hcasim::host
