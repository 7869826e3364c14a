// The futex, in simulated time. Waiters are woken in the order of their arrival.
#pragma once

#include "host/time/scheduler.h"

namespace hcasim::host {

class Futexes {
public:
    Futexes(ThreadScheduler& scheduler, Time wakeup) : scheduler_(scheduler), wakeup_(wakeup) {}

    // Parks the thread, or returns false with the error in its reply.
    bool wait(Thread& thread, FutexWait wait, Time deadline);
    int wake(const Process& process, const FutexWait& futex, std::int64_t count);

    // Wakes those whose word the kernel has changed, as it does when a thread or a robust lock's owner ends.
    void wake_changed();

private:
    void release(Thread& thread);

    ThreadScheduler& scheduler_;
    Time wakeup_;
    std::uint64_t arrivals_ = 0;
};

}  // namespace hcasim::host
