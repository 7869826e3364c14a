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

// Of one opcode and size.
bool are_alike(const TracedRequest& a, const TracedRequest& b);
// If typical requests were asked for, has both show the kind of request that they have most in common.
void show_like_requests(Findings& a, Findings& b);
// For two that show requests that are not alike.
std::string describe_unlikeness(const Findings& a, const Findings& b);

// One sentence that says what differs. Both must have a request to show.
std::string verdict(const Findings& a, const Findings& b);

// Such as "link.rate: qdr in A, fdr in B".
std::vector<std::string> changed_parameters(const RunDescription& a, const RunDescription& b);

}  // namespace hcasim::trace
