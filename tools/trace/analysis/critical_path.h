// Finds the chain of stays that decided a request's latency, by walking back from its end to its post.
#pragma once

#include "tools/trace/analysis/question.h"
#include "tools/trace/analysis/request.h"

namespace hcasim::trace {

// Fills in the rest of `request` from its stays. False if they lack its post or its end.
bool find_critical_path(TracedRequest& request, Until until);

}  // namespace hcasim::trace
