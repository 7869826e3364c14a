// Hears what programs do to their mappings, so that DMA can follow pinned pages.
#pragma once

#include <cstdint>

#include "host/kernel/process/process_table.h"
#include "host/memory/page_tracker.h"

namespace hcasim::host {

// Lets the tracker look at the programs of its node.
void introduce_programs(PageTracker& tracker, const ProcessTable& processes, int node);

// Serves file_cut, and the Calls whose names start with pages_.
std::int64_t answer_on_mappings(PageTracker& tracker, Thread& thread);

}  // namespace hcasim::host
