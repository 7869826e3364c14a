// What the program's clocks show.
#pragma once

#include <sys/time.h>

#include <cstdint>
#include <ctime>

#include "hcasim/time.h"

namespace hcasim::preload {

bool is_valid(const timespec& span);

// A span of years counts as `never`. A shorter one that no run can last ends just before that.
Time span_of(const timespec& span);
Time span_of(const timeval& span);
Time from_now(Time span);
Time moment_of(clockid_t clock, const timespec& shown);

timespec to_timespec(Time span);
timespec to_timespec(const timeval& span);
timeval to_timeval(Time span);

// Each read costs simulated time. The first returns 0 or -errno.
long read_clock(clockid_t clock, timespec& shown);
std::uint64_t read_counter();

}  // namespace hcasim::preload
