// Shares a node's cores among its counted threads. A thread keeps its core until it sleeps, yields, or has
// had its slice while another waits. One that wakes from sleep takes a core at once.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "host/kernel/process/process.h"

namespace hcasim::host {

class TimeSlices {
public:
    // `resume` is called for a waiting thread that is given a core.
    TimeSlices(std::size_t cores, Time slice, std::function<void(Thread&)> resume)
        : tenures_(cores), slice_(slice), resume_(std::move(resume)) {}

    // If another thread has its core, moves it to one that is idle. Returns false if there is none.
    bool find_own_core(Thread& thread) const;
    // Returns false if the thread has to wait.
    bool claim(Thread& thread, Time now);
    void release(const Thread& thread, Time now);
    // The thread's slice ends now.
    void yield(const Thread& thread, Time now);

    // Never, unless the thread has a core that another waits for.
    Time end_of_slice(const Thread& thread) const;

private:
    struct Tenure {
        const Thread* holder = nullptr;
        Time ends{};
    };

    std::deque<Thread*>::const_iterator first_waiting_for(int core) const;
    void pass_on(int core, Time now);

    std::vector<Tenure> tenures_;
    std::deque<Thread*> waiting_;
    Time slice_;
    std::function<void(Thread&)> resume_;
};

}  // namespace hcasim::host
