// Signals in a counted process. One that comes at any moment waits for the edge of a block. The kernel then
// makes its frame on the program's stack, and we fill it with the program's own registers.
#pragma once

#include "host/preload/counted/frame.h"

namespace hcasim::preload {

// Returns only if no handler is due after all.
void deliver_signals(const ProgramFrame& frame);
[[noreturn]] void return_from_handler(const ProgramFrame& frame);

// The thread leaves the cache for at least the instruction in its frame, and comes back as soon as it can.
void step_natively(ProgramFrame& frame);

}  // namespace hcasim::preload
