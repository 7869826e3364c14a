// What the text and the report both say about a run.
#pragma once

#include <string>
#include <vector>

#include "tools/trace/analysis/findings.h"

namespace hcasim::trace {

// Such as "SEND of 2 bytes, inline".
std::string describe_work(const TracedRequest& request);
// Such as "posted on node 1 at 441.250 ms".
std::string describe_post(const TracedRequest& request);
// The trace must know the request's thread.
std::string describe_origin(const TracedRequest& request);
// The findings must have round trips.
std::string describe_round_trips(const Findings& findings);
std::string describe_chain(const RoundTrip& trip);
std::string describe_threads(const Findings& findings);
std::string describe_latencies(const Findings& findings);
// Such as "9.06 M requests/s, 72.5 MB/s".
std::string describe_rate(const Findings& findings);
std::string describe_limit(const Limit& limit);
// What a reader must know before trusting the figures.
std::vector<std::string> reservations(const Findings& findings);

}  // namespace hcasim::trace
