// The cores of a node. Threads and interrupt handlers take turns on them, and neither is cut short.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "hcasim/time.h"

namespace hcasim::model {

class Core {
public:
    // When work that is ready at `ready` can start.
    Time start_for(Time ready) const { return std::max(ready, free_at_); }

    void run_thread(Time started, Time ended) {
        thread_time_ += ended - started;
        free_at_ = std::max(free_at_, ended);
    }

    // Returns when the handler ends.
    Time run_handler(Time ready, Time duration) {
        handler_time_ += duration;
        free_at_ = start_for(ready) + duration;
        return free_at_;
    }

    // A parked spinner burns its core, but gives way to other work.
    void count_spinning(Time duration) { thread_time_ += duration; }

    Time thread_time() const { return thread_time_; }
    Time handler_time() const { return handler_time_; }

private:
    Time free_at_{};
    Time thread_time_{};
    Time handler_time_{};
};

using Cores = std::vector<Core>;

}  // namespace hcasim::model
