// The timers of programs, in simulated time.
#pragma once

#include <cstdint>

#include "host/kernel/file.h"
#include "host/time/agenda.h"

namespace hcasim::runtime {

class Scheduler;
struct Process;

class Timer {
public:
    Timer(Scheduler& scheduler, int node, int clock, std::function<void()> expire);

    // `due` is never to disarm it, and `interval` nothing for one shot.
    void set(Time due, Time interval);

    int clock() const { return clock_; }
    Time interval() const { return interval_; }
    Time remaining() const;

private:
    Scheduler& scheduler_;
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

std::unique_ptr<Timer> make_signal_timer(Scheduler& scheduler, Process& process, int clock,
                                         TimerSignal signal);

class TimerFile final : public File {
public:
    TimerFile(Scheduler& scheduler, int node, int clock);

    CallResult read(const Caller& caller, UserAddress buffer, std::size_t size) override;
    void forget_expirations();

    Timer timer;

private:
    std::uint64_t expirations_ = 0;
};

}  // namespace hcasim::runtime
