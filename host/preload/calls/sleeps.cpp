// Waits for time to pass, for a futex, or for a signal. Every lock, condition variable, semaphore, barrier
// and join of every language comes down to the futex.
#include <linux/futex.h>

#include <climits>

#include "host/preload/calls/calls.h"
#include "host/preload/calls/timers.h"
#include "host/preload/clocks.h"
#include "host/preload/waiting.h"
#include "host/protocol/cpu_clocks.h"

namespace hcasim::preload {
namespace {

using protocol::Call;

long sleep_until(Time deadline) {
    const auto go_on_waiting = [] { return long{-EAGAIN}; };
    const long result = retry_until(deadline, go_on_waiting, [] { return 0U; });
    return result == timed_out ? 0 : result;
}

// Linux looks at CPU time on each tick.
long sleep_on_cpu_clock(clockid_t clock, const timespec& wanted, bool is_absolute) {
    timespec shown{};
    read_clock(clock, shown);
    const Time end = span_of(wanted) + (is_absolute ? Time{} : span_of(shown));
    long result = 0;
    while (result == 0 && read_clock(clock, shown) == 0 && span_of(shown) < end) {
        result = sleep_until(from_now(std::chrono::milliseconds(1)));
    }
    return result;
}

// Not by way of Time, which cannot hold the longest sleeps.
timespec rest_of_sleep(const timespec& wanted, Time slept) {
    constexpr long second = 1'000'000'000;
    const timespec gone = to_timespec(slept);
    const long borrowed = wanted.tv_nsec < gone.tv_nsec ? 1 : 0;
    const timespec rest{wanted.tv_sec - gone.tv_sec - borrowed,
                        wanted.tv_nsec - gone.tv_nsec + borrowed * second};
    return rest.tv_sec < 0 ? timespec{} : rest;
}

long wait_on_futex(const Syscall& call, bool is_absolute) {
    const int operation = call.get<int>(1);
    const auto* timeout = call.get<const timespec*>(3);
    const std::uint32_t bitset = is_absolute ? call.get<std::uint32_t>(5) : FUTEX_BITSET_MATCH_ANY;
    if ((timeout != nullptr && !is_valid(*timeout)) || bitset == 0 || call.words[0] % sizeof bitset != 0) {
        return -EINVAL;
    }
    const Hook hook;
    Time deadline = never;
    if (timeout != nullptr) {
        const clockid_t clock = (operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
        deadline = is_absolute ? moment_of(clock, *timeout) : from_now(span_of(*timeout));
    }
    made_progress();
    now() += settings().costs.system_call;
    const bool is_shared = (operation & FUTEX_PRIVATE_FLAG) == 0;
    const long result =
        thread.deferred_signals != 0
            ? -EINTR
            : ask(Call::futex_wait, {call.words[0], call.get<std::uint32_t>(2), bitset, is_shared ? 1 : 0},
                  deadline)
                  .value;
    if (result == 0 || result == timed_out) {
        note_sleep();
    }
    if (result != -EINTR) {
        return result;
    }
    // The signal was another thread's. A futex may wake for no reason, and that loses no wake-up.
    if (thread.deferred_signals == 0) {
        return 0;
    }
    return timeout == nullptr ? interruption() : -EINTR;
}

long wake_futex(const Syscall& call, long address, long count, std::uint32_t bitset) {
    const int privacy = call.get<int>(1) & FUTEX_PRIVATE_FLAG;
    // A process that is not trapped waits in the kernel.
    const long in_kernel =
        raw(SYS_futex, address, FUTEX_WAKE_BITSET | privacy, count, nullptr, nullptr, bitset);
    if (failed(in_kernel)) {
        return in_kernel;
    }
    const Hook hook;
    made_progress();
    const long woken = ask(Call::futex_wake, {address, count, bitset, privacy == 0 ? 1 : 0}).value;
    // The C library wakes nobody after each pthread_once, and how many of those run depends on the host.
    if (woken > 0) {
        now() += settings().costs.system_call + settings().costs.waking;
    }
    return in_kernel + woken;
}

}  // namespace

long call_nanosleep(const Syscall& call) {
    return call_clock_nanosleep(
        make_syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, call.words[0], call.words[1]));
}

long call_clock_nanosleep(const Syscall& call) {
    const auto clock = call.get<clockid_t>(0);
    const timespec long_ago{};
    if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC) {
        if (const long verdict = call.with(1, TIMER_ABSTIME).with(2, &long_ago).run(); failed(verdict)) {
            return verdict;
        }
    }
    const auto* given = call.get<const timespec*>(2);
    if (given == nullptr || !is_valid(*given)) {
        return call.run();
    }
    const timespec wanted = *given;
    const bool is_absolute = (call.get<int>(1) & TIMER_ABSTIME) != 0;
    const Hook hook;
    if (protocol::owner_of_clock(clock)) {
        return sleep_on_cpu_clock(clock, wanted, is_absolute);
    }
    const Time began = now();
    const long result = sleep_until(is_absolute ? moment_of(clock, wanted) : from_now(span_of(wanted)));
    if (auto* rest = call.get<timespec*>(3); result == -EINTR && !is_absolute && rest != nullptr) {
        *rest = rest_of_sleep(wanted, now() - began);
    }
    return result;
}

long call_sched_yield(const Syscall& call) {
    if (thread.has_unseen_child) {
        return call.run();
    }
    const Hook hook;
    // What a counted loop reads is known, so it need not be woken for every store.
    look_once(SYS_sched_yield, thread.is_counted ? protocol::wake_on_watched : protocol::wake_on_memory,
              [] { return long{-EAGAIN}; });
    if (thread.slot->others_wait_for_core != 0) {
        made_progress();
        ask(Call::yield);
    }
    return 0;
}

long call_futex(const Syscall& call) {
    switch (call.get<int>(1) & FUTEX_CMD_MASK) {
        case FUTEX_WAIT:
            return wait_on_futex(call, false);
        case FUTEX_WAIT_BITSET:
            return wait_on_futex(call, true);
        case FUTEX_WAKE:
            return wake_futex(call, call.words[0], call.get<int>(2), FUTEX_BITSET_MATCH_ANY);
        case FUTEX_WAKE_BITSET:
            return wake_futex(call, call.words[0], call.get<int>(2), call.get<std::uint32_t>(5));
        case FUTEX_LOCK_PI:
        case FUTEX_LOCK_PI2:
            return call_lock_inheriting_priority(call);
        case FUTEX_UNLOCK_PI:
            return call_and_notify(call);
        case FUTEX_REQUEUE:
        case FUTEX_CMP_REQUEUE:
        case FUTEX_WAKE_OP: {
            // The kernel does the arithmetic, and waking every waiter is always allowed.
            const long result = call.run();
            if (failed(result)) {
                return result;
            }
            const long woken = wake_futex(call, call.words[0], INT_MAX, FUTEX_BITSET_MATCH_ANY);
            return result + woken + wake_futex(call, call.words[4], INT_MAX, FUTEX_BITSET_MATCH_ANY);
        }
        default:
            return call.run_until_signal();
    }
}

long call_sigsuspend(const Syscall& call) {
    if (call.number == SYS_rt_sigsuspend && (call.words[0] == 0 || call.words[1] != sizeof(std::uint64_t))) {
        return call.run();
    }
    const Hook hook;
    const TemporaryMask mask(call.number == SYS_rt_sigsuspend ? call.get<const std::uint64_t*>(0) : nullptr);
    // Shells wait for their children this way.
    const auto go_on_waiting = [] { return long{-EAGAIN}; };
    return retry_until(never, go_on_waiting, [] { return 0U; });
}

long call_sigtimedwait(const Syscall& call) {
    const auto* timeout = call.get<const timespec*>(2);
    if (timeout != nullptr && !is_valid(*timeout)) {
        return -EINVAL;
    }
    const Hook hook;
    const timespec at_once{};
    siginfo_t own{};
    auto* info = call.words[1] != 0 ? call.get<siginfo_t*>(1) : &own;
    const long result = retry_until(
        timeout == nullptr ? never : from_now(span_of(*timeout)),
        [&] { return call.with(1, info).with(2, &at_once).run(); }, [] { return 0U; });
    if (!failed(result)) {
        take_timer_signal(*info);
    }
    return result == timed_out ? -EAGAIN : result;
}

}  // namespace hcasim::preload
