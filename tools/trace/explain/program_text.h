// What `hcasim explain` prints about the programs.
#pragma once

#include <string>

#include "tools/trace/analysis/findings.h"

namespace hcasim::trace {

// A round trip, the threads, where the busiest computed, and the spans, as far as the run has them.
std::string program_sections(const Findings& findings);
// The tables that --by asks for.
std::string group_sections(const Findings& findings);

}  // namespace hcasim::trace
