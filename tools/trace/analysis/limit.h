// Names what limits a stream.
#pragma once

#include "tools/trace/analysis/findings.h"

namespace hcasim::trace {

// Nothing if requests went one at a time, or if the recording leaves out some of the work.
std::optional<Limit> find_limit(const Findings& findings);

}  // namespace hcasim::trace
