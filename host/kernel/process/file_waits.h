// Threads that block in a read of one of our files. Each wakes for its own file alone, and a kernel consumer
// of completions is not woken at all: it is the handler, and goes on where the interrupt came.
#pragma once

#include "host/time/scheduler.h"

namespace hcasim::host {

// Serves Call::file_await. Returns false, and leaves the thread alone, if there is nothing to wait for.
bool await_file(ThreadScheduler& scheduler, Thread& thread);

void wake_readers(ThreadScheduler& scheduler, int node, const File& file, Time wakeup);

// Moves the thread to the core that took the interrupt, if it is the handler and may run there.
bool become_handler(Thread& thread, const File& file);

}  // namespace hcasim::host
