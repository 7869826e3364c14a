// Simulated time. Moments count from the start of the run, so one type serves for moments and spans.
#pragma once

#include <chrono>
#include <cstdint>

namespace hcasim {

using Time = std::chrono::duration<std::int64_t, std::pico>;

// About 53 days. Half the range, so that adding a cost to it cannot overflow.
inline constexpr Time never{INT64_MAX / 2};

constexpr double to_ns(Time time) {
    return std::chrono::duration<double, std::nano>(time).count();
}

constexpr Time from_ns(double nanoseconds) {
    return std::chrono::round<Time>(std::chrono::duration<double, std::nano>(nanoseconds));
}

}  // namespace hcasim
