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
    // Tells the CPU time that a timer counts, if it does not count simulated time itself.
    using CpuClock = std::function<Time()>;

    ProgramTimer(ThreadScheduler& scheduler, int node, int clock, std::function<void()> expire);
    ProgramTimer(ThreadScheduler& scheduler, Process& process, int clock, std::function<void()> expire,
                 CpuClock cpu_clock);

    // `due` is never to disarm it, and `interval` nothing for one shot. A timer of CPU time expires once as
    // much of that has passed as there is time until `due`.
    void set(Time due, Time interval);
    // The process runs again.
    void resume();

    int clock() const { return clock_; }
    Time interval() const { return interval_; }
    Time remaining() const;

private:
    Time reading() const;
    void ring();
    void arm();

    ThreadScheduler& scheduler_;
    int node_;
    int clock_;
    std::function<void()> expire_;
    Process* process_ = nullptr;
    CpuClock cpu_clock_;
    Time due_ = never;  // on its own clock
    Time interval_{};
    Time reading_when_armed_{};
    Alarm alarm_;
};

struct TimerSignal {
    int signal = 0;
    std::optional<int> timer_id{};  // alarm() has none
    std::int64_t value = 0;
    pid_t tid = 0;  // 0 for the whole process
};

std::unique_ptr<ProgramTimer> make_signal_timer(ThreadScheduler& scheduler, Process& process, int clock,
                                                TimerSignal signal);

// Call it when a thread of the process gets a turn.
void resume_timers(Process& process);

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
