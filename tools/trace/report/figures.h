// The figures of a report, each a fragment of HTML.
#pragma once

#include <string>
#include <string_view>

#include "tools/trace/analysis/findings.h"

namespace hcasim::trace {

std::string waterfall_figure(const TracedRequest& request);
std::string ladder_figure(const TracedRequest& request);
std::string chain_figure(const RoundTrip& trip);
std::string threads_figure(const std::vector<ThreadProfile>& threads);
std::string histogram_figure(const Distribution& latency);
std::string utilisation_figure(const Findings& findings);
std::string evidence_figure(const TracedRequest& request);

}  // namespace hcasim::trace
