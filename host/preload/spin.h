// Loops that look for something again and again: polls of a CQ, calls that do not block, reads of a clock.
// Each look is made and charged, until the loop is plainly a wait and following it would be slow.
#pragma once

#include <cstdint>

#include "hcasim/time.h"

namespace hcasim::preload {

// Call before a look, and one of the next two after it. `wakers` names what could make the look succeed.
void before_look(std::uint32_t wakers);
// `subject` tells apart the things that one loop looks at in turn.
void looked_in_vain(std::uintptr_t subject, std::uint32_t wakers);
void looked_and_found();

// The thread did something other than look.
void made_progress();

// Charges a read of a clock, and returns the time that it shows.
Time read_clock(Time cost);

bool is_spinning();
bool looks_at_kernel();
Time time_spent_looking();
// The loop has gone round since memory last changed.
bool has_looked_since_change();
// The simulator suspects a hang, and wants to see whether the loop gives up by itself.
bool is_on_trial();

// Memory has changed, so the loop must go round again before it can be parked.
void restart_laps();

}  // namespace hcasim::preload
