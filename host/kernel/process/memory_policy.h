// Linux's NUMA policies: set_mempolicy, mbind, and first touch where neither has spoken.
#pragma once

#include <cstdint>

#include "host/protocol/numa.h"

namespace hcasim::host {

struct Thread;

struct MemoryPolicy {
    int mode = 0;  // MPOL_DEFAULT and so on
    NumaMask nodes = 0;
};

// The pages that the process touches next are this thread's doing. A process that has never chosen a core or
// a policy keeps all of its memory where it started, which saves searching its pages.
void note_toucher(const NumaLayout& layout, Thread& thread);

// Serves the Calls whose names start with memory_.
std::int64_t answer_on_memory(const NumaLayout& layout, Thread& thread);

}  // namespace hcasim::host
