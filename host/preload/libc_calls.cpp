// The way into our system calls where nothing is trapped: under a debugger or valgrind, and on other
// processors. Calls that the C library makes for itself are then not seen.
#include <fcntl.h>
#include <pthread.h>
#include <sys/time.h>
#include <sys/utsname.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <ctime>

#include "host/preload/calls/calls.h"
#include "host/preload/calls/paths.h"
#include "host/preload/clocks.h"
#include "host/preload/dispatch.h"
#include "host/preload/replace.h"
#include "host/preload/signals.h"

using namespace hcasim;
using namespace hcasim::preload;

namespace {

// Without traps, `name` gives `result`, which is the kernel's kind of result.
#define HCASIM_UNTRAPPED_IF(condition, name, result)                                           \
    HCASIM_REPLACE(name) {                                                                     \
        return sees_only_library_calls() && (condition) ? with_errno(result)                   \
                                                        : HCASIM_NEXT(name)(a, b, c, d, e, f); \
    }
#define HCASIM_UNTRAPPED(name, ...) HCASIM_UNTRAPPED_IF(true, name, dispatch(make_syscall(__VA_ARGS__)))
#define HCASIM_UNTRAPPED_WAIT(name, ...) \
    HCASIM_UNTRAPPED_IF(true, name, wait_in(dispatch_once, make_syscall(__VA_ARGS__)))

// For a function whose first argument is a path, and that opens it by itself.
#define HCASIM_REDIRECTED(name)                                                                             \
    HCASIM_REPLACE(name) {                                                                                  \
        PathText storage;                                                                                   \
        const auto* path = reinterpret_cast<const char*>(a);                                                \
        return HCASIM_NEXT(name)(to_word(sees_only_library_calls() ? redirect(path, storage) : path), b, c, \
                                 d, e, f);                                                                  \
    }

std::atomic<unsigned> cancellations{0};

// Makes a call a cancellation point. The C library signals only a thread that it knows to be waiting in the
// kernel, so pthread_cancel interrupts all that are parked.
long wait_in(CallHandler handler, const Syscall& call) {
    for (;;) {
        const unsigned before = cancellations;
        int type = PTHREAD_CANCEL_DEFERRED;
        const bool waits_in_kernel = !on_simulated_time();
        if (thread.depth == 0) {
            pthread_testcancel();
        }
        if (waits_in_kernel) {
            pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
        }
        const long result = handler(call);
        if (waits_in_kernel) {
            pthread_setcanceltype(type, nullptr);
        }
        if (result != restart_call && (result != -EINTR || cancellations == before)) {
            return result;
        }
    }
}

long sleep_for(timespec span) {
    return wait_in(dispatch_once, make_syscall(SYS_nanosleep, &span, &span));
}

long select_within(const Syscall& call, timeval* limit) {
    timespec left = limit != nullptr ? to_timespec(*limit) : timespec{};
    const long result = wait_in(dispatch_once, call.with(4, limit != nullptr ? &left : nullptr));
    if (limit != nullptr) {
        *limit = {left.tv_sec, left.tv_nsec / 1000};
    }
    return result;
}

// Unlike the system call, the function leaves its time-out alone.
long ppoll_within(const Syscall& call, const timespec* limit) {
    timespec left = limit != nullptr ? *limit : timespec{};
    return wait_in(call_ppoll, call.with(2, limit != nullptr ? &left : nullptr).with(4, _NSIG / 8));
}

long copy_host_name(char* name, std::size_t room) {
    const std::size_t size = std::strlen(settings().host_name.data()) + 1;
    std::memcpy(name, settings().host_name.data(), size < room ? size : room);
    return size <= room ? 0 : -ENAMETOOLONG;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)

HCASIM_UNTRAPPED_WAIT(read, SYS_read, a, b, c)
HCASIM_UNTRAPPED_WAIT(__read_chk, SYS_read, a, b, c)
HCASIM_UNTRAPPED_WAIT(readv, SYS_readv, a, b, c)
HCASIM_UNTRAPPED_WAIT(recv, SYS_recvfrom, a, b, c, d)
HCASIM_UNTRAPPED_WAIT(__recv_chk, SYS_recvfrom, a, b, c, e)
HCASIM_UNTRAPPED_WAIT(recvfrom, SYS_recvfrom, a, b, c, d, e, f)
HCASIM_UNTRAPPED_WAIT(recvmsg, SYS_recvmsg, a, b, c)
HCASIM_UNTRAPPED_WAIT(accept, SYS_accept, a, b, c)
HCASIM_UNTRAPPED_WAIT(accept4, SYS_accept4, a, b, c, d)
HCASIM_UNTRAPPED_WAIT(epoll_wait, SYS_epoll_pwait, a, b, c, d)
HCASIM_UNTRAPPED_WAIT(epoll_pwait, SYS_epoll_pwait, a, b, c, d, e, _NSIG / 8)
HCASIM_UNTRAPPED_WAIT(nanosleep, SYS_nanosleep, a, b)

HCASIM_UNTRAPPED(write, SYS_write, a, b, c)
HCASIM_UNTRAPPED(writev, SYS_writev, a, b, c)
HCASIM_UNTRAPPED(send, SYS_sendto, a, b, c, d)
HCASIM_UNTRAPPED(sendto, SYS_sendto, a, b, c, d, e, f)
HCASIM_UNTRAPPED(sendmsg, SYS_sendmsg, a, b, c)
HCASIM_UNTRAPPED(close, SYS_close, a)
HCASIM_UNTRAPPED(dup, SYS_dup, a)
HCASIM_UNTRAPPED(dup3, SYS_dup3, a, b, c)
HCASIM_UNTRAPPED_IF(static_cast<int>(a) != static_cast<int>(b), dup2, dispatch(make_syscall(SYS_dup3, a, b)))
HCASIM_UNTRAPPED(fcntl, SYS_fcntl, a, b, c)
HCASIM_UNTRAPPED(fcntl64, SYS_fcntl, a, b, c)
HCASIM_UNTRAPPED(ioctl, SYS_ioctl, a, b, c)
HCASIM_UNTRAPPED(epoll_ctl, SYS_epoll_ctl, a, b, c, d)

HCASIM_UNTRAPPED(open, SYS_openat, AT_FDCWD, a, b, c)
HCASIM_UNTRAPPED(open64, SYS_openat, AT_FDCWD, a, b, c)
HCASIM_UNTRAPPED(__open_2, SYS_openat, AT_FDCWD, a, b)
HCASIM_UNTRAPPED(__open64_2, SYS_openat, AT_FDCWD, a, b)
HCASIM_UNTRAPPED(openat, SYS_openat, a, b, c, d)
HCASIM_UNTRAPPED(openat64, SYS_openat, a, b, c, d)
HCASIM_UNTRAPPED(__openat_2, SYS_openat, a, b, c)
HCASIM_UNTRAPPED(__openat64_2, SYS_openat, a, b, c)
HCASIM_UNTRAPPED(stat, SYS_newfstatat, AT_FDCWD, a, b)
HCASIM_UNTRAPPED(stat64, SYS_newfstatat, AT_FDCWD, a, b)
HCASIM_UNTRAPPED(lstat, SYS_newfstatat, AT_FDCWD, a, b, AT_SYMLINK_NOFOLLOW)
HCASIM_UNTRAPPED(lstat64, SYS_newfstatat, AT_FDCWD, a, b, AT_SYMLINK_NOFOLLOW)
HCASIM_UNTRAPPED(fstat, SYS_fstat, a, b)
HCASIM_UNTRAPPED(fstat64, SYS_fstat, a, b)
HCASIM_UNTRAPPED(statx, SYS_statx, a, b, c, d, e)
// What libraries call that were built against a C library before 2.33, as conda's are.
HCASIM_UNTRAPPED(__xstat, SYS_newfstatat, AT_FDCWD, b, c)
HCASIM_UNTRAPPED(__xstat64, SYS_newfstatat, AT_FDCWD, b, c)
HCASIM_UNTRAPPED(__fxstat, SYS_fstat, b, c)
HCASIM_UNTRAPPED(__fxstat64, SYS_fstat, b, c)
HCASIM_UNTRAPPED(access, SYS_faccessat, AT_FDCWD, a, b)
HCASIM_UNTRAPPED(readlink, SYS_readlinkat, AT_FDCWD, a, b, c)
HCASIM_REDIRECTED(opendir)
HCASIM_REDIRECTED(scandir)
HCASIM_REDIRECTED(fopen)
HCASIM_REDIRECTED(fopen64)

HCASIM_UNTRAPPED(mmap, SYS_mmap, a, b, c, static_cast<int>(d), e, f)
HCASIM_UNTRAPPED(mmap64, SYS_mmap, a, b, c, static_cast<int>(d), e, f)
HCASIM_UNTRAPPED(munmap, SYS_munmap, a, b)
HCASIM_UNTRAPPED(mremap, SYS_mremap, a, b, c, static_cast<int>(d), e)
HCASIM_UNTRAPPED(mprotect, SYS_mprotect, a, b, static_cast<int>(c))
HCASIM_UNTRAPPED(madvise, SYS_madvise, a, b, c)
HCASIM_UNTRAPPED(shmat, SYS_shmat, a, b, c)
HCASIM_UNTRAPPED(shmdt, SYS_shmdt, a)
HCASIM_UNTRAPPED(shmget, SYS_shmget, a, b, c)

HCASIM_UNTRAPPED(socket, SYS_socket, a, b, c)
HCASIM_UNTRAPPED(bind, SYS_bind, a, b, c)
HCASIM_UNTRAPPED(listen, SYS_listen, a, b)
HCASIM_UNTRAPPED(connect, SYS_connect, a, b, c)
HCASIM_UNTRAPPED(setsockopt, SYS_setsockopt, a, b, c, d, e)
HCASIM_UNTRAPPED(shutdown, SYS_shutdown, a, b)
HCASIM_UNTRAPPED(uname, SYS_uname, a)
HCASIM_UNTRAPPED_IF(true, gethostname, copy_host_name(reinterpret_cast<char*>(a), b))

HCASIM_UNTRAPPED(kill, SYS_kill, a, b)
HCASIM_UNTRAPPED(sched_yield, SYS_sched_yield)
HCASIM_UNTRAPPED(setitimer, SYS_setitimer, a, b, c)
HCASIM_UNTRAPPED(timerfd_create, SYS_timerfd_create, a, b)
HCASIM_UNTRAPPED(timerfd_settime, SYS_timerfd_settime, a, b, c, d)
HCASIM_UNTRAPPED_IF(on_simulated_time(), alarm, call_alarm(make_syscall(0, a)))
HCASIM_UNTRAPPED_IF(on_simulated_time(), poll, wait_in(call_poll, make_syscall(0, a, b, c)))
HCASIM_UNTRAPPED_IF(on_simulated_time(), __poll_chk, wait_in(call_poll, make_syscall(0, a, b, c)))
HCASIM_UNTRAPPED_IF(on_simulated_time(), ppoll,
                    ppoll_within(make_syscall(SYS_ppoll, a, b, c, d), reinterpret_cast<const timespec*>(c)))
HCASIM_UNTRAPPED_IF(on_simulated_time(), select,
                    select_within(make_syscall(SYS_pselect6, a, b, c, d), reinterpret_cast<timeval*>(e)))
HCASIM_UNTRAPPED_IF(on_simulated_time(), usleep,
                    sleep_for({static_cast<unsigned>(a) / 1'000'000,
                               static_cast<unsigned>(a) % 1'000'000 * 1000L}))

HCASIM_REPLACE(sleep) {
    if (!sees_only_library_calls() || !on_simulated_time()) {
        return HCASIM_NEXT(sleep)(a, b, c, d, e, f);
    }
    timespec left{static_cast<unsigned>(a), 0};
    return failed(wait_in(dispatch_once, make_syscall(SYS_nanosleep, &left, &left))) ? left.tv_sec : 0;
}

HCASIM_REPLACE(clock_nanosleep) {
    return sees_only_library_calls() && on_simulated_time()
               ? -wait_in(dispatch_once, make_syscall(SYS_clock_nanosleep, a, b, c, d))
               : HCASIM_NEXT(clock_nanosleep)(a, b, c, d, e, f);
}

HCASIM_REPLACE(pthread_cancel) {
    const long result = HCASIM_NEXT(pthread_cancel)(a, b, c, d, e, f);
    if (sees_only_library_calls()) {
        ++cancellations;
        const Hook hook;
        ask(protocol::Call::notify_signal, {raw(SYS_getpid)});
    }
    return result;
}

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
