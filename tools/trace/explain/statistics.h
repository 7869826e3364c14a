// Findings as JSON, for scripts. docs/explain.md describes the format.
#pragma once

#include <string>

#include "tools/trace/analysis/findings.h"

namespace hcasim::trace {

inline constexpr int statistics_format = 1;

std::string statistics_json(const Findings& findings);
std::string comparison_json(const Findings& a, const Findings& b);

}  // namespace hcasim::trace
