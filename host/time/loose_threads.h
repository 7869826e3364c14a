// Threads that run without the baton. Letting them go keeps the run live; these rules keep it as exact as
// that allows.
#pragma once

#include <set>
#include <vector>

#include "host/time/watchdog.h"

namespace hcasim::host {

class LooseThreads {
public:
    LooseThreads(ThreadScheduler& scheduler, ProcessTable& processes, Watchdog& watchdog, Caveats& caveats)
        : scheduler_(scheduler), processes_(processes), watchdog_(watchdog), caveats_(caveats) {}

    void let_go(Thread& thread, Thread::State state);
    // Acts on what the watchdog found, unless that is a request.
    void act_on(Thread& thread, Watchdog::Finding finding);

    // Returns the threads that have asked for the baton back, with their clocks set to when they rejoin.
    // `last_runner` is the thread, if any, whose turn has just ended, and which may have woken some.
    std::vector<Thread*> gather(const Thread* last_runner);

    bool empty() const { return threads_.empty(); }
    bool anyone_is_outside() const;

    // How far simulated time may go while the silent ones say nothing.
    Time limit() const;

private:
    std::optional<Watchdog::Finding> examine(Thread& thread, bool was_poked, bool must_look);
    bool rejoins(Thread& thread, const Thread* last_runner, bool is_time_to_look);
    void free_debugger_of(const Thread& thread);

    ThreadScheduler& scheduler_;
    ProcessTable& processes_;
    Watchdog& watchdog_;
    Caveats& caveats_;
    std::vector<Thread*> threads_;
    std::set<const Thread*> debugged_;  // stopped by a debugger since they last had the baton
    WallClock::time_point next_look_{};
};

}  // namespace hcasim::host
