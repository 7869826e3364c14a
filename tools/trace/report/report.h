// Findings as one HTML page. It has no script and loads nothing, so it works offline.
#pragma once

#include <string>

#include "tools/trace/analysis/findings.h"

namespace hcasim::trace {

std::string report_html(const Findings& findings);

}  // namespace hcasim::trace
