#include "host/time/time_slices.h"

#include <algorithm>

namespace hcasim::host {

std::deque<Thread*>::const_iterator TimeSlices::first_waiting_for(int core) const {
    return std::find_if(waiting_.begin(), waiting_.end(),
                        [&](const Thread* thread) { return thread->may_use(core); });
}

void TimeSlices::pass_on(int core, Time now) {
    const auto first = first_waiting_for(core);
    if (first == waiting_.end()) {
        tenures_[core] = {};
        return;
    }
    Thread& next = **first;
    waiting_.erase(first);
    next.core = core;
    tenures_[core] = {&next, now + slice_};
    resume_(next);
}

bool TimeSlices::find_own_core(Thread& thread) const {
    const auto cores = static_cast<int>(tenures_.size());
    for (int step = 0; step < cores; ++step) {
        const int core = (thread.core + step) % cores;
        if (const Thread* holder = tenures_[core].holder;
            (holder == nullptr || holder == &thread) && thread.may_use(core)) {
            thread.core = core;
            return true;
        }
    }
    return false;
}

bool TimeSlices::claim(Thread& thread, Time now) {
    const bool has_slept = std::exchange(thread.has_slept, false);
    if (tenures_[thread.core].holder == &thread) {
        if (now < end_of_slice(thread)) {
            return true;
        }
        pass_on(thread.core, now);
    } else {
        // Its affinity may have moved it.
        release(thread, now);
    }
    if (find_own_core(thread) || has_slept) {
        tenures_[thread.core] = {&thread, now + slice_};
        return true;
    }
    waiting_.push_back(&thread);
    return false;
}

void TimeSlices::release(const Thread& thread, Time now) {
    waiting_.erase(std::remove(waiting_.begin(), waiting_.end(), &thread), waiting_.end());
    for (std::size_t core = 0; core < tenures_.size(); ++core) {
        if (tenures_[core].holder == &thread) {
            pass_on(static_cast<int>(core), now);
        }
    }
}

void TimeSlices::yield(const Thread& thread, Time now) {
    if (Tenure& tenure = tenures_[thread.core]; tenure.holder == &thread) {
        tenure.ends = now;
    }
}

Time TimeSlices::end_of_slice(const Thread& thread) const {
    const Tenure& tenure = tenures_[thread.core];
    return tenure.holder == &thread && first_waiting_for(thread.core) != waiting_.end() ? tenure.ends : never;
}

}  // namespace hcasim::host
