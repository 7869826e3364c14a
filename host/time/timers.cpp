#include "host/time/timers.h"

#include <sys/syscall.h>

#include <csignal>
#include <utility>

#include "host/protocol/cpu_clocks.h"
#include "host/time/scheduler.h"

namespace hcasim::host {

namespace {

Time cpu_time_of_thread(const Process& process, pid_t tid, Time now) {
    for (const auto& thread : process.threads) {
        if (thread->tid == tid) {
            return thread->busy + thread->spun_until(now);
        }
    }
    return {};
}

// A timer has at most one signal pending. The program counts the expirations meanwhile as its overrun.
bool overruns(Process& process, const TimerSignal& signal) {
    if (!signal.timer_id) {
        return false;
    }
    std::atomic<std::uint32_t>& expirations = (*process.block)->expirations[*signal.timer_id];
    if (expirations++ != 0 &&
        is_signal_pending(process.pid, signal.tid != 0 ? signal.tid : process.pid, signal.signal)) {
        return true;
    }
    expirations = 1;
    return false;
}

void send_timer_signal(const Process& process, const TimerSignal& signal) {
    siginfo_t info{};
    info.si_signo = signal.signal;
    info.si_code = SI_TIMER;
    info.si_timerid = signal.timer_id.value_or(protocol::alarm_timer_id);
    info.si_value.sival_ptr = reinterpret_cast<void*>(signal.value);
    if (signal.tid != 0) {
        syscall(SYS_rt_tgsigqueueinfo, process.pid, signal.tid, signal.signal, &info);
    } else {
        syscall(SYS_rt_sigqueueinfo, process.pid, signal.signal, &info);
    }
}

}  // namespace

ProgramTimer::ProgramTimer(ThreadScheduler& scheduler, int node, int clock, std::function<void()> expire)
    : scheduler_(scheduler), node_(node), clock_(clock), expire_(std::move(expire)) {
    alarm_.ring = [this] { ring(); };
}

ProgramTimer::ProgramTimer(ThreadScheduler& scheduler, Process& process, int clock,
                           std::function<void()> expire, CpuClock cpu_clock)
    : ProgramTimer(scheduler, process.node, clock, std::move(expire)) {
    process_ = &process;
    cpu_clock_ = std::move(cpu_clock);
}

Time ProgramTimer::reading() const {
    return cpu_clock_ ? cpu_clock_() : scheduler_.now();
}

void ProgramTimer::set(Time due, Time interval) {
    // No kernel keeps up with a shorter period, and it would leave no time for anything else.
    constexpr Time shortest_interval = std::chrono::microseconds(1);
    interval_ = interval <= Time{} ? Time{} : std::clamp(interval, shortest_interval, never);
    due_ = due == never ? never : std::min(due - scheduler_.now() + reading(), never);
    arm();
}

void ProgramTimer::arm() {
    // Linux looks at timers of CPU time on each tick.
    constexpr Time tick = std::chrono::milliseconds(1);
    reading_when_armed_ = reading();
    const bool waits_for_tick = cpu_clock_ && due_ != never;
    scheduler_.set_alarm(alarm_, node_, waits_for_tick ? scheduler_.now() + tick : due_);
}

void ProgramTimer::ring() {
    const Time shown = reading();
    if (shown >= due_) {
        due_ = interval_ > Time{} ? std::min(shown + interval_, never) : never;
        arm();
        expire_();
    } else if (shown > reading_when_armed_) {
        arm();
    } else {
        process_->has_dormant_timers = true;
    }
}

void ProgramTimer::resume() {
    if (alarm_.due() == never) {
        arm();
    }
}

Time ProgramTimer::remaining() const {
    return due_ == never ? Time{} : std::max(due_ - reading(), Time{1000});
}

std::unique_ptr<ProgramTimer> make_signal_timer(ThreadScheduler& scheduler, Process& process, int clock,
                                                TimerSignal signal) {
    const auto expire = [&scheduler, &process, signal] {
        if (signal.signal != 0 && !overruns(process, signal)) {
            send_timer_signal(process, signal);
            scheduler.signal_sent(process);
        }
    };
    ProgramTimer::CpuClock cpu_clock;
    if (const std::optional<protocol::CpuClockOwner> owner = protocol::owner_of_clock(clock)) {
        cpu_clock = [&scheduler, &process, owner] {
            return owner->is_thread ? cpu_time_of_thread(process, owner->id, scheduler.now())
                                    : process.cpu_time(scheduler.now());
        };
    }
    return std::make_unique<ProgramTimer>(scheduler, process, clock, expire, std::move(cpu_clock));
}

void resume_timers(Process& process) {
    if (std::exchange(process.has_dormant_timers, false)) {
        for (const auto& [id, timer] : process.timers) {
            timer->resume();
        }
    }
}

TimerFile::TimerFile(ThreadScheduler& scheduler, int node, int clock)
    : timer(scheduler, node, clock, [this] {
          // Linux starts the timer again only when it is read, so there is no second edge.
          if (++expirations_ == 1) {
              announce_readable();
          }
      }) {}

CallResult TimerFile::read(const Caller& caller, UserAddress buffer, std::size_t size) {
    if (size < sizeof expirations_) {
        return CallResult("read", {EINVAL, "a timerfd is read into at least 8 bytes"});
    }
    if (expirations_ == 0) {
        return CallResult::nothing_yet();
    }
    if (!caller.memory->write(buffer, &expirations_, sizeof expirations_)) {
        return CallResult("read", {EFAULT, "the buffer for a timerfd is not writable"});
    }
    forget_expirations();
    return CallResult(sizeof expirations_);
}

void TimerFile::forget_expirations() {
    expirations_ = 0;
    announce_drained();
}

}  // namespace hcasim::host
