// The C library's functions that tell the time without a system call, and its waits with a deadline.
#include <pthread.h>
#include <sys/time.h>

#include <ctime>

#include "host/preload/calls/calls.h"
#include "host/preload/clocks.h"
#include "host/preload/replace.h"
#include "host/preload/waiting.h"

using namespace hcasim;
using namespace hcasim::preload;

namespace {

// The kernel would compare a simulated deadline with the real clock, so it gets one as far ahead in real
// time.
template <class Wait>
long wait_by_real_clock(clockid_t clock, long deadline_address, Wait wait) {
    const auto* deadline = reinterpret_cast<const timespec*>(deadline_address);
    if (!sees_only_library_calls() || !on_simulated_time() || deadline == nullptr || !is_valid(*deadline)) {
        return wait(deadline_address);
    }
    timespec real{};
    Time moment{};
    {
        const Hook hook;
        moment = moment_of(clock, *deadline);
        raw(SYS_clock_gettime, clock, &real);
        const timespec ahead = to_timespec(moment - now() + std::chrono::nanoseconds(real.tv_nsec));
        real = {real.tv_sec + ahead.tv_sec, ahead.tv_nsec};
    }
    const int result = static_cast<int>(wait(to_word(&real)));
    if (result == ETIMEDOUT || (result == -1 && errno == ETIMEDOUT)) {
        const Hook hook;
        now() = std::max(now(), moment);
    }
    return result;
}

// The simulated calendar and uptime lie decades apart, so a deadline shows which clock it is on.
clockid_t clock_of(long deadline_address) {
    constexpr time_t decade = 315'360'000;
    const auto* deadline = reinterpret_cast<const timespec*>(deadline_address);
    return deadline != nullptr && deadline->tv_sec < decade ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)

HCASIM_REPLACE_ALWAYS(clock_gettime) {
    return on_simulated_time() ? with_errno(call_clock_gettime(make_syscall(SYS_clock_gettime, a, b)))
                               : HCASIM_NEXT(clock_gettime)(a, b, c, d, e, f);
}

HCASIM_REPLACE_ALWAYS(gettimeofday) {
    return with_errno(call_gettimeofday(make_syscall(SYS_gettimeofday, a, b)));
}

HCASIM_REPLACE_ALWAYS(time) {
    return call_time(make_syscall(0, a));
}

HCASIM_REPLACE_ALWAYS(timespec_get) {
    return static_cast<int>(b) == TIME_UTC && read_clock(CLOCK_REALTIME, *reinterpret_cast<timespec*>(a)) == 0
               ? TIME_UTC
               : 0;
}

HCASIM_REPLACE_ALWAYS(clock) {
    timespec used{};
    read_clock(CLOCK_PROCESS_CPUTIME_ID, used);
    return used.tv_sec * CLOCKS_PER_SEC + used.tv_nsec / 1000;
}

HCASIM_REPLACE_ALWAYS(sched_getcpu) {
    unsigned core = 0;
    const Syscall call = make_syscall(SYS_getcpu, &core);
    return failed(on_simulated_time() ? call_getcpu(call) : call.run()) ? -1 : static_cast<long>(core);
}

HCASIM_REPLACE_ALWAYS(getcpu) {
    const Syscall call = make_syscall(SYS_getcpu, a, b);
    return with_errno(on_simulated_time() ? call_getcpu(call) : call.run());
}

// It is here so that the next can reach the library's own. A sanitizer would take its own for a second lock.
HCASIM_REPLACE(pthread_spin_trylock) {
    return HCASIM_NEXT(pthread_spin_trylock)(a, b, c, d, e, f);
}

// Stepping would find this spin too, but far more slowly.
HCASIM_REPLACE(pthread_spin_lock) {
    const auto takes_lock = [&] {
        return static_cast<int>(HCASIM_NEXT(pthread_spin_trylock)(a, b, c, d, e, f)) == 0;
    };
    if (takes_lock()) {
        return 0;
    }
    if (!on_simulated_time()) {
        return HCASIM_NEXT(pthread_spin_lock)(a, b, c, d, e, f);
    }
    do {
        const Hook hook;
        park(protocol::wake_on_memory, from_now(std::chrono::milliseconds(1)));
    } while (!takes_lock());
    made_progress();
    return 0;
}

HCASIM_REPLACE(pthread_cond_timedwait) {
    return wait_by_real_clock(
        clock_of(c), c, [&](long real) { return HCASIM_NEXT(pthread_cond_timedwait)(a, b, real, d, e, f); });
}

HCASIM_REPLACE(pthread_cond_clockwait) {
    return wait_by_real_clock(
        clock_of(d), d, [&](long real) { return HCASIM_NEXT(pthread_cond_clockwait)(a, b, c, real, e, f); });
}

HCASIM_REPLACE(sem_timedwait) {
    return wait_by_real_clock(clock_of(b), b,
                              [&](long real) { return HCASIM_NEXT(sem_timedwait)(a, real, c, d, e, f); });
}

HCASIM_REPLACE(sem_clockwait) {
    return wait_by_real_clock(clock_of(c), c,
                              [&](long real) { return HCASIM_NEXT(sem_clockwait)(a, b, real, d, e, f); });
}

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
