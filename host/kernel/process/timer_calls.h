// Serves the requests that make, set, read and delete a program's timers.
#pragma once

#include "host/time/scheduler.h"

namespace hcasim::host {

// Returns the value of the reply.
std::int64_t answer_on_timer(ThreadScheduler& scheduler, Thread& thread);

}  // namespace hcasim::host
