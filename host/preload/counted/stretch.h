// What a thread has been through since it last did more than compute, read a clock, or look and find nothing.
#pragma once

#include <cstdint>

#include "hcasim/time.h"

namespace hcasim::preload {

struct Stretch {
    std::uint64_t advances = 0;  // of the thread, when the stretch began
    Time began{};
    std::uint64_t turns = 0;  // that ended at the horizon

    std::uint64_t looks = 0;
    Time latest_look{};
    Time leapt{};
    bool polls_and_counts = false;

    Time latest_clock_read{};
    Time clock_lap{};                 // between the latest two reads
    Time clock_loop_began{};          // since when the reads have been evenly spaced
    std::uint64_t even_reads = 0;     // in all
    Time harmless_clock_lap = never;  // of a loop that is known to keep nothing but the time
    std::uint64_t reads_in_turn = 0;

    // When to follow the thread, and for how many blocks.
    Time next_search{};
    std::uint64_t next_search_turn = 0;
    std::uint32_t search_blocks = 0;

    // Of the process's threads, as far as this one has noticed.
    std::uint64_t parkings = 0;
    Time latest_parking{};

    std::uint64_t next_seclusion_turn = 0;
};

inline thread_local Stretch stretch;

}  // namespace hcasim::preload
