// Blocking without the kernel: try the call, park, and try again once something has happened.
#pragma once

#include <cerrno>
#include <cstdint>

#include "host/preload/jitter.h"
#include "host/preload/signals.h"
#include "host/preload/spin.h"
#include "host/preload/thread.h"

namespace hcasim::preload {

inline constexpr long timed_out = -ETIMEDOUT;

// Returns whether the wait ended because of a signal, which may have been another thread's.
bool park(std::uint32_t wakers, Time deadline);

// Without traps we do not see handlers run, and must take any signal to the process for an interruption.
inline bool is_interrupted(bool signalled) {
    return thread.deferred_signals != 0 || (signalled && !process.trapping);
}

// Repeats `attempt` until it returns other than -EAGAIN. Returns timed_out or -EINTR instead if need be.
// `wakers` is asked only when the thread must park. Call it inside a Hook.
template <class Attempt, class Wakers>
long retry_until(Time deadline, Attempt attempt, Wakers wakers) {
    made_progress();
    add_jitter();
    now() += settings().costs.system_call;
    catch_up_fully();
    for (bool signalled = false, slept = false;; signalled = park(wakers(), deadline), slept = true) {
        long result = attempt();
        // Even a call that does not wait can be interrupted, and that may have been by our own probe.
        while (result == -EINTR && thread.deferred_signals == 0) {
            result = attempt();
        }
        if (result != -EAGAIN || now() >= deadline) {
            thread.progressed = true;
            return result != -EAGAIN ? result : timed_out;
        }
        if (is_interrupted(signalled)) {
            thread.progressed = true;
            return -EINTR;
        }
        if (!slept) {
            note_sleep();
        }
    }
}

// Makes a call that does not block, as one look of what may be a spin. Call it inside a Hook.
template <class Attempt>
long look_once(std::uintptr_t subject, std::uint32_t wakers, Attempt attempt) {
    now() += settings().costs.system_call;
    before_look(wakers);
    const long result = attempt();
    if (result == -EAGAIN) {
        looked_in_vain(subject, wakers);
    } else {
        looked_and_found();
    }
    return result;
}

// For calls that SA_RESTART applies to.
inline long restartable(long result) {
    return result == -EINTR ? interruption() : result;
}

}  // namespace hcasim::preload
