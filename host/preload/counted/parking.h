// Takes a waiting loop off its core's hands, until something happens that it could see.
#pragma once

#include <cstdint>

#include "hcasim/time.h"

namespace hcasim::preload {

// These three park the loop whose lap the thread's finder holds.
// It has come round, so it is charged whole laps, and sees what wakes it just when it would have.
void park_repeating_loop();
// It comes round while the clock stands still, and may miss its deadline by up to `stride`.
void park_clock_loop(Time stride);
// It counts its laps, and the count is then wrong. Returns whether it slept through all of `stride`.
bool park_counting_loop(Time stride);

// In the whole process.
std::uint64_t count_of_parkings();
bool has_parked_threads();
// Marks those that would see a store of the calling thread's, and returns whether there are any.
bool mark_disturbed_threads();
void wake_parked_threads();
void forget_parked_threads();

}  // namespace hcasim::preload
