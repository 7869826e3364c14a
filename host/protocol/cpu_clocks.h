// The ids by which Linux names the CPU time of a process or a thread.
#pragma once

#include <ctime>
#include <optional>

namespace hcasim::protocol {

struct CpuClockOwner {
    int id = 0;  // 0 for the caller
    bool is_thread = false;
};

// Negative ids are those of clock_getcpuclockid and pthread_getcpuclockid.
constexpr std::optional<CpuClockOwner> owner_of_clock(clockid_t clock) {
    if (clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID) {
        return CpuClockOwner{0, clock == CLOCK_THREAD_CPUTIME_ID};
    }
    return clock < 0 ? std::optional(CpuClockOwner{~(clock >> 3), (clock & 4) != 0}) : std::nullopt;
}

constexpr clockid_t clock_of_thread(int tid) {
    return -8 * (tid + 1) + 6;
}

}  // namespace hcasim::protocol
