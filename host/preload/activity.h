// Tells a trace how a thread spends its time. Nothing here may move a clock, or change when a thread hands
// the baton over: a traced run has the times of one that is not.
#pragma once

#include <cstdint>

#include "host/protocol/driver_event.h"

namespace hcasim::preload {

// Whatever the thread did before this is not accounted for.
void restart_activity();

// From `since` until now, the thread was in `state`. Before that it computed, unless it has said otherwise.
void spent(ThreadState state, Time since);
// Writes down the latest state, which is otherwise kept back in case it goes on.
void report_activity();

// Samples are due at intervals of the time in which the thread computes. This is the clock at the next one if
// it does nothing else, or `never`.
Time next_sample();
void sample_if_due(std::uint64_t place, Time clock);
// From `since` until now, the thread computed in one call.
void computed_at(const CallRecord& call, Time since);

void begin_span(const char* name);
void end_span();

// Where the program called the function of ours that has this frame.
CallRecord caller_of(const void* frame);

}  // namespace hcasim::preload
