// Sets the critical paths of two runs side by side.
#pragma once

#include <string>
#include <vector>

#include "tools/trace/analysis/findings.h"

namespace hcasim::trace {

struct StepPair {
    Step step;  // as it is in one of the two
    Time a{};
    Time b{};

    Time change() const { return b - a; }
};

// Every step of either request, in the order of both.
std::vector<StepPair> pair_steps(const TracedRequest& a, const TracedRequest& b);

// One sentence that says what differs. Both must have a request to show.
std::string verdict(const Findings& a, const Findings& b);

// Such as "link.rate: qdr in A, fdr in B".
std::vector<std::string> changed_parameters(const RunDescription& a, const RunDescription& b);

}  // namespace hcasim::trace
