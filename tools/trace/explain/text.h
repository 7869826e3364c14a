// What `hcasim explain` prints.
#pragma once

#include <string>

#include "tools/trace/analysis/findings.h"

namespace hcasim::trace {

// The findings must have a request to show.
std::string explanation(const Findings& findings);
std::string comparison(const Findings& a, const Findings& b);

}  // namespace hcasim::trace
