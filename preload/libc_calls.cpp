// The C library's functions that we replace. Clocks need it always, as the vDSO makes no system call.
// The rest serve where nothing is trapped: under a debugger or valgrind, and on other processors.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/time.h>

#include <cerrno>
#include <cstdarg>
#include <ctime>

#include "preload/calls/calls.h"
#include "preload/calls/paths.h"
#include "preload/clocks.h"
#include "preload/dispatch.h"
#include "preload/waiting.h"

using namespace hcasim;
using namespace hcasim::preload;

namespace {

// Every replaced function takes at most six words. Declaring them so, under a name of our own, spares
// matching each of the library's prototypes.
using Function = long (*)(long, long, long, long, long, long);

#define HCASIM_REPLACE(name)                                                                       \
    HCASIM_EXPORT long replace_##name(long, long, long, long, long, long) asm(#name);              \
    long replace_##name([[maybe_unused]] long a, [[maybe_unused]] long b, [[maybe_unused]] long c, \
                        [[maybe_unused]] long d, [[maybe_unused]] long e, [[maybe_unused]] long f)

#define HCASIM_NEXT(name)                                               \
    [] {                                                                \
        static Function next = nullptr;                                 \
        if (next == nullptr) {                                          \
            next = reinterpret_cast<Function>(dlsym(RTLD_NEXT, #name)); \
        }                                                               \
        return next;                                                    \
    }()

// Without traps, `name` becomes the system call given by the remaining arguments.
#define HCASIM_UNTRAPPED(name, ...)                             \
    HCASIM_REPLACE(name) {                                      \
        if (!sees_only_library_calls()) {                       \
            return HCASIM_NEXT(name)(a, b, c, d, e, f);         \
        }                                                       \
        return with_errno(dispatch(make_syscall(__VA_ARGS__))); \
    }

// A handler that runs while its thread is parked has no baton, so its calls go straight to the kernel.
bool sees_only_library_calls() {
    return process.block != nullptr && !process.trapping &&
           (thread.slot == nullptr || thread.slot->turn == protocol::Turn::thread);
}

long with_errno(long result) {
    if (failed(result)) {
        errno = static_cast<int>(-result);
        return -1;
    }
    return result;
}

long sleep_for(timespec span) {
    return with_errno(dispatch(make_syscall(SYS_nanosleep, &span, nullptr)));
}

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

HCASIM_REPLACE(clock_gettime) {
    return on_simulated_time() ? with_errno(call_clock_gettime(make_syscall(SYS_clock_gettime, a, b)))
                               : HCASIM_NEXT(clock_gettime)(a, b, c, d, e, f);
}

HCASIM_REPLACE(gettimeofday) {
    return with_errno(call_gettimeofday(make_syscall(SYS_gettimeofday, a, b)));
}

HCASIM_REPLACE(time) {
    return call_time(make_syscall(0, a));
}

HCASIM_REPLACE(timespec_get) {
    return static_cast<int>(b) == TIME_UTC && read_clock(CLOCK_REALTIME, *reinterpret_cast<timespec*>(a)) == 0
               ? TIME_UTC
               : 0;
}

HCASIM_REPLACE(clock) {
    timespec used{};
    read_clock(CLOCK_PROCESS_CPUTIME_ID, used);
    return used.tv_sec * CLOCKS_PER_SEC + used.tv_nsec / 1000;
}

HCASIM_REPLACE(sched_getcpu) {
    unsigned core = 0;
    const Syscall call = make_syscall(SYS_getcpu, &core);
    return failed(on_simulated_time() ? call_getcpu(call) : call.run()) ? -1 : static_cast<long>(core);
}

// Stepping would find this spin too, but far more slowly.
HCASIM_REPLACE(pthread_spin_lock) {
    auto* lock = reinterpret_cast<pthread_spinlock_t*>(a);
    if (pthread_spin_trylock(lock) == 0) {
        return 0;
    }
    if (!on_simulated_time()) {
        return HCASIM_NEXT(pthread_spin_lock)(a, b, c, d, e, f);
    }
    do {
        const Hook hook;
        park(protocol::wake_on_memory, from_now(std::chrono::milliseconds(1)));
    } while (pthread_spin_trylock(lock) != 0);
    made_progress();
    return 0;
}

HCASIM_UNTRAPPED(read, SYS_read, a, b, c)
HCASIM_UNTRAPPED(__read_chk, SYS_read, a, b, c)
HCASIM_UNTRAPPED(write, SYS_write, a, b, c)
HCASIM_UNTRAPPED(recv, SYS_recvfrom, a, b, c, d)
HCASIM_UNTRAPPED(send, SYS_sendto, a, b, c, d)
HCASIM_UNTRAPPED(sendto, SYS_sendto, a, b, c, d, e, f)
HCASIM_UNTRAPPED(close, SYS_close, a)
HCASIM_UNTRAPPED(dup, SYS_dup, a)
HCASIM_UNTRAPPED(open, SYS_openat, AT_FDCWD, a, b, c)
HCASIM_UNTRAPPED(open64, SYS_openat, AT_FDCWD, a, b, c)
HCASIM_UNTRAPPED(__open_2, SYS_openat, AT_FDCWD, a, b)
HCASIM_UNTRAPPED(__open64_2, SYS_openat, AT_FDCWD, a, b)
HCASIM_UNTRAPPED(stat, SYS_newfstatat, AT_FDCWD, a, b)
HCASIM_UNTRAPPED(stat64, SYS_newfstatat, AT_FDCWD, a, b)
HCASIM_UNTRAPPED(fstat, SYS_fstat, a, b)
HCASIM_UNTRAPPED(fstat64, SYS_fstat, a, b)
HCASIM_UNTRAPPED(access, SYS_faccessat, AT_FDCWD, a, b)
HCASIM_UNTRAPPED(mmap, SYS_mmap, a, b, c, static_cast<int>(d), e, f)
HCASIM_UNTRAPPED(mmap64, SYS_mmap, a, b, c, static_cast<int>(d), e, f)
HCASIM_UNTRAPPED(munmap, SYS_munmap, a, b)
HCASIM_UNTRAPPED(socket, SYS_socket, a, b, c)
HCASIM_UNTRAPPED(bind, SYS_bind, a, b, c)
HCASIM_UNTRAPPED(listen, SYS_listen, a, b)
HCASIM_UNTRAPPED(connect, SYS_connect, a, b, c)
HCASIM_UNTRAPPED(accept, SYS_accept, a, b, c)
HCASIM_UNTRAPPED(epoll_wait, SYS_epoll_pwait, a, b, c, d)
HCASIM_UNTRAPPED(nanosleep, SYS_nanosleep, a, b)
HCASIM_UNTRAPPED(sched_yield, SYS_sched_yield)

HCASIM_REPLACE(poll) {
    return sees_only_library_calls() && on_simulated_time() ? with_errno(call_poll(make_syscall(0, a, b, c)))
                                                            : HCASIM_NEXT(poll)(a, b, c, d, e, f);
}

HCASIM_REPLACE(clock_nanosleep) {
    return sees_only_library_calls() ? -dispatch(make_syscall(SYS_clock_nanosleep, a, b, c, d))
                                     : HCASIM_NEXT(clock_nanosleep)(a, b, c, d, e, f);
}

HCASIM_REPLACE(usleep) {
    const auto microseconds = static_cast<unsigned>(a);
    return sees_only_library_calls() ? sleep_for({microseconds / 1'000'000, microseconds % 1'000'000 * 1000L})
                                     : HCASIM_NEXT(usleep)(a, b, c, d, e, f);
}

HCASIM_REPLACE(sleep) {
    return sees_only_library_calls() ? -sleep_for({static_cast<unsigned>(a), 0})
                                     : HCASIM_NEXT(sleep)(a, b, c, d, e, f);
}

HCASIM_REPLACE(opendir) {
    Path storage;
    const auto* path = reinterpret_cast<const char*>(a);
    return HCASIM_NEXT(opendir)(to_word(sees_only_library_calls() ? redirect(path, storage) : path), b, c, d,
                                e, f);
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
