// Waits for a running thread in wall time, and finds out why, if it does not hand the baton back.
#pragma once

#include "host/kernel/process/reception.h"
#include "host/time/bell.h"

namespace hcasim::host {

class Watchdog {
public:
    enum class Finding { request, dead, blocked, silent, debugged, interrupted };

    // In its own CPU time. Until then everything waits for a silent thread, and the run stays exact.
    static constexpr std::chrono::microseconds tolerated_silence = std::chrono::seconds(2);

    Watchdog(Bell& bell, Reception& reception) : bell_(bell), reception_(reception) {}

    // Waits for the thread that holds the baton.
    Finding watch(Thread& thread);
    // Gives a silent thread just long enough to notice that its memory has changed.
    Finding watch_briefly(Thread& thread);

    // One look, which also brings thread.silence up to date. Nothing is found while the thread is making
    // calls.
    std::optional<Finding> look_at(Thread& thread, WallTime waited = WallTime::max());

    // Stops a silent thread until it is released, so that it cannot see half of a write.
    static void hold(const Thread& thread);
    static void release(const Thread& thread);

    static bool is_at_waiting_place(const Thread& thread);

private:
    template <class Patience>
    Finding watch_until(Thread& thread, Patience has_run_out);

    Bell& bell_;
    Reception& reception_;
};

}  // namespace hcasim::host
