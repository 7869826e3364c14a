// The system calls of a counted thread, which need no trap.
#pragma once

#include "host/preload/counted/frame.h"

namespace hcasim::preload {

// The frame stands after the instruction, and is put back before it if signals must be handled first.
void make_counted_call(ProgramFrame& frame);

}  // namespace hcasim::preload
