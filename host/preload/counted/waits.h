// Keeps long waits cheap. A loop that repeats is parked, which moves no time. After very many laps, one that
// polls in vain or reads the clock may leap, but never over anything that it could see. All else is really
// run.
#pragma once

#include "host/preload/cache/block.h"
#include "host/preload/counted/frame.h"

namespace hcasim::preload {

// Starts a new stretch, if the thread has advanced.
void renew_stretch();
void admit_owed_laps();

// After a call of the preload's, or of the kernel's.
void note_call();
// Between two blocks. `is_charged` if the next has been.
void look_for_wait(const ProgramFrame& frame, Tariff tariff, bool is_charged);
void abandon_search();

}  // namespace hcasim::preload
