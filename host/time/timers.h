// The timers of programs, in simulated time.
#pragma once

#include <cstdint>

#include "host/kernel/file.h"
#include "host/time/agenda.h"

namespace hcasim::host {

class ThreadScheduler;
struct Process;

class ProgramTimer {
public:
    ProgramTimer(ThreadScheduler& scheduler, int node, int clock, std::function<void()> expire);

    // `due` is never to disarm it, and `interval` nothing for one shot.
    void set(Time due, Time interval);

    int clock() const { return clock_; }
    Time interval() const { return interval_; }
    Time remaining() const;

private:
    ThreadScheduler& scheduler_;
    int node_;
    int clock_;
    Time interval_{};
    Alarm alarm_;
};

struct TimerSignal {
    int signal = 0;
    int timer_id = 0;
    std::int64_t value = 0;
    pid_t tid = 0;  // 0 for the whole process
};

std::unique_ptr<ProgramTimer> make_signal_timer(ThreadScheduler& scheduler, Process& process, int clock,
                                                TimerSignal signal);

class TimerFile final : public File {
public:
    TimerFile(ThreadScheduler& scheduler, int node, int clock);

    CallResult read(const Caller& caller, UserAddress buffer, std::size_t size) override;
    void forget_expirations();

    ProgramTimer timer;

private:
    std::uint64_t expirations_ = 0;
};

}  // namespace hcasim::host
