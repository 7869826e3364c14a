#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <sys/times.h>

#include <atomic>

#include "test/system/calls/guest/transcript.h"

using namespace guest;

namespace {

int timer_with(clockid_t clock, int signal) {
    sigevent event{};
    event.sigev_signo = signal;
    event.sigev_value.sival_int = 42;
    int timer = 0;
    SHOW(timer_create, clock, &event, &timer);
    return timer;
}

sigset_t blocking(int signal) {
    const sigset_t set = set_of(signal);
    sigprocmask(SIG_BLOCK, &set, nullptr);
    return set;
}

}  // namespace

CALLS(clocks) {
    timespec time{};
    timeval rough{};
    rusage usage{};
    tms ticks{};
    for (clockid_t clock = CLOCK_REALTIME; clock <= CLOCK_TAI + 1; ++clock) {
        SHOW(clock_gettime, clock, &time);
    }
    SHOW(clock_gettime, CLOCK_MONOTONIC, bad);
    SHOW(clock_gettime, -80'000'002, &time);
    SHOW(gettimeofday, &rough);
    SHOW(gettimeofday, bad);
    SHOW(gettimeofday, &rough, bad);
    TRY(time);
    SHOW(time, bad);
    TRY(times, &ticks);
    SHOW(times, bad);
    SHOW(getrusage, RUSAGE_SELF, &usage);
    SHOW(getrusage, 7, &usage);
    SHOW(getrusage, RUSAGE_SELF, bad);

    // Another thread's clock is not this one's.
    clockid_t own = 0;
    pthread_getcpuclockid(pthread_self(), &own);
    while (clock() < 20'000) {
    }
    std::thread([&] { SHOW(clock_gettime, own, &time); }).join();
    NOTE(time.tv_sec > 0 || time.tv_nsec >= 10'000'000);
}

CALLS(alarms) {
    const sigset_t alarm_signal = blocking(SIGALRM);
    const itimerval soon{{}, {0, 2000}};
    const itimerval invalid{{}, {0, 1'000'000}};
    itimerval left{};
    siginfo_t info{};
    SHOW(alarm, 600);
    NOTE(call(SYS_alarm, {600}) > 500);
    SHOW(getitimer, ITIMER_REAL, &left);
    NOTE(left.it_value.tv_sec > 500);
    SHOW(getitimer, ITIMER_REAL, bad);
    SHOW(getitimer, ITIMER_REAL, nullptr);
    SHOW(getitimer, 9, &left);
    SHOW(setitimer, ITIMER_REAL, &invalid);
    SHOW(setitimer, ITIMER_REAL, bad);
    SHOW(setitimer, ITIMER_REAL, &soon, &left);
    SHOW(rt_sigtimedwait, &alarm_signal, &info, nullptr, 8);
    NOTE(info.si_code);
}

CALLS(posix_timers) {
    const sigset_t awaited = blocking(SIGRTMIN);
    const timespec at_once{};
    const itimerspec often{brief, brief};
    const itimerspec invalid{{}, invalid_time};
    itimerspec left{};
    siginfo_t info{};
    SHOW(timer_create, 99, nullptr, &left);
    SHOW(timer_create, CLOCK_MONOTONIC, nullptr, bad);
    const int timer = timer_with(CLOCK_MONOTONIC, SIGRTMIN);
    SHOW(timer_settime, timer, 0, &invalid);
    SHOW(timer_settime, timer, 0, bad);
    SHOW(timer_settime, timer, 0, nullptr);
    SHOW(timer_settime, 9999, 0, &often);
    SHOW(timer_gettime, timer, nullptr);
    SHOW(timer_getoverrun, 9999);
    SHOW(timer_settime, timer, 0, &often);
    SHOW(timer_gettime, timer, &left);
    NOTE(left.it_interval.tv_nsec);
    usleep(30'000);
    SHOW(rt_sigtimedwait, &awaited, &info, &at_once, 8);
    NOTE(info.si_value.sival_int);
    NOTE(info.si_overrun >= 13 && info.si_overrun == call(SYS_timer_getoverrun, {timer}));
    SHOW(timer_delete, timer);
    SHOW(timer_delete, timer);
}

CALLS(cpu_timers) {
    const sigset_t awaited = blocking(SIGUSR1);
    const itimerspec once{{}, {0, 20'000'000}};
    const timespec longer{0, 40'000'000};
    for (const clockid_t clock : {CLOCK_PROCESS_CPUTIME_ID, CLOCK_THREAD_CPUTIME_ID}) {
        SHOW(timer_settime, timer_with(clock, SIGUSR1), 0, &once);
        SHOW(rt_sigtimedwait, &awaited, nullptr, &longer, 8);
        for (sigset_t pending{}; sigismember(&pending, SIGUSR1) == 0; sigpending(&pending)) {
            spin_for_ns(1'000'000);
        }
        SHOW(rt_sigtimedwait, &awaited, nullptr, &longer, 8);
    }
}

CALLS(timer_files) {
    const itimerspec often{brief, brief};
    itimerspec left{};
    std::uint64_t count = 0;
    SHOW(timerfd_create, CLOCK_MONOTONIC_RAW, 0);
    const int timer = static_cast<int>(TRY(timerfd_create, CLOCK_MONOTONIC, TFD_NONBLOCK));
    SHOW(read, timer, &count, 8);
    SHOW(write, timer, &count, 8);
    SHOW(timerfd_settime, timer, 8, &often);
    SHOW(timerfd_settime, closed, 0, &often);
    SHOW(timerfd_settime, 0, 0, &often);
    SHOW(timerfd_gettime, closed, &left);
    SHOW(timerfd_gettime, timer, bad);
    SHOW(timerfd_settime, timer, 0, &often);
    const int set = epoll_create1(0);
    epoll_event event{EPOLLIN | EPOLLOUT | EPOLLET, {}};
    epoll_ctl(set, EPOLL_CTL_ADD, timer, &event);
    SHOW(epoll_wait, set, &event, 1, -1);
    NOTE(event.events);
    SHOW(epoll_wait, set, &event, 1, 10);
    SHOW(read, timer, &count, 4);
    SHOW(read, timer, &count, 8);
    NOTE(count >= 5);
    SHOW(epoll_wait, set, &event, 1, -1);

    const sigset_t alarm_signal = blocking(SIGALRM);
    signalfd_siginfo info{};
    SHOW(signalfd4, -1, bad, 8, 0);
    const long signals = TRY(signalfd4, -1, &alarm_signal, 8, 0);
    ualarm(2000, 0);
    SHOW(read, signals, &info, sizeof info);
    NOTE(info.ssi_code);
}
