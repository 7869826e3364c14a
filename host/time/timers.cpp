#include "host/time/timers.h"

#include <sys/syscall.h>

#include <csignal>

#include "host/time/scheduler.h"

namespace hcasim::host {

ProgramTimer::ProgramTimer(ThreadScheduler& scheduler, int node, int clock, std::function<void()> expire)
    : scheduler_(scheduler), node_(node), clock_(clock) {
    alarm_.ring = [this, expire = std::move(expire)] {
        if (interval_ > Time{}) {
            scheduler_.set_alarm(alarm_, node_, scheduler_.now() + interval_);
        }
        expire();
    };
}

void ProgramTimer::set(Time due, Time interval) {
    // No kernel keeps up with a shorter period, and it would leave no time for anything else.
    constexpr Time shortest_interval = std::chrono::microseconds(1);
    interval_ = interval <= Time{} ? Time{} : std::clamp(interval, shortest_interval, never);
    scheduler_.set_alarm(alarm_, node_, due);
}

Time ProgramTimer::remaining() const {
    return alarm_.due() == never ? Time{} : std::max(alarm_.due() - scheduler_.now(), Time{1000});
}

std::unique_ptr<ProgramTimer> make_signal_timer(ThreadScheduler& scheduler, Process& process, int clock,
                                                TimerSignal signal) {
    return std::make_unique<ProgramTimer>(scheduler, process.node, clock, [&scheduler, &process, signal] {
        if (signal.signal == 0) {
            return;
        }
        siginfo_t info{};
        info.si_signo = signal.signal;
        info.si_code = SI_TIMER;
        info.si_timerid = signal.timer_id;
        info.si_value.sival_ptr = reinterpret_cast<void*>(signal.value);  // NOLINT(performance-no-int-to-ptr)
        if (signal.tid != 0) {
            syscall(SYS_rt_tgsigqueueinfo, process.pid, signal.tid, signal.signal, &info);
        } else {
            syscall(SYS_rt_sigqueueinfo, process.pid, signal.signal, &info);
        }
        scheduler.signal_sent(process);
    });
}

TimerFile::TimerFile(ThreadScheduler& scheduler, int node, int clock)
    : timer(scheduler, node, clock, [this] {
          ++expirations_;
          announce_readable();
      }) {}

CallResult TimerFile::read(const Caller& caller, UserAddress buffer, std::size_t size) {
    if (size < sizeof expirations_) {
        return {-EINVAL};
    }
    if (expirations_ == 0) {
        return {-EAGAIN};
    }
    if (!caller.memory->write(buffer, &expirations_, sizeof expirations_)) {
        return {-EFAULT};
    }
    forget_expirations();
    return {sizeof expirations_};
}

void TimerFile::forget_expirations() {
    expirations_ = 0;
    announce_drained();
}

}  // namespace hcasim::host
