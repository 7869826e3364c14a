// What a thread needs to be counted. Programs size their stacks closely, so none of it lies there.
#pragma once

#include "host/preload/cache/code_cache.h"
#include "host/preload/counted/frame.h"
#include "host/preload/counted/lap_finder.h"
#include "host/protocol/protocol.h"

namespace hcasim::preload {

struct CountedThread {
    std::array<char, 64 << 10> signal_stack;
    std::array<char, 1 << 20> stack;
    ProgramFrame frame;  // the stack grows down from here
    LapFinder laps;

    // Where an exit of the kind `entry` leads, besides the thread's `target`.
    Tariff entry_tariff;
    bool is_entry_paid;

    protocol::Slot* slot;
    CountedThread* next;  // among the unused, or among those that are parked
};

inline CodeCache code_cache;
inline thread_local CountedThread* counted_thread = nullptr;

// Returns false if there is no memory for it.
bool equip_thread();
void release_equipment();

// From now on the process runs natively, and the run says why.
void stop_counting(protocol::Doubt reason);

}  // namespace hcasim::preload
