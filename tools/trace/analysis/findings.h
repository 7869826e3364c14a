// All that an analysis found out about a run. The text, the statistics and the report each present this.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/trace/analysis/distribution.h"
#include "tools/trace/analysis/request.h"
#include "tools/trace/analysis/utilisation.h"
#include "tools/trace/run_description.h"

namespace hcasim::trace {

struct StageTotals {
    std::int64_t count = 0;
    std::int64_t bytes = 0;
    Time waiting{};
    Time service{};
};

struct Counters {
    std::map<std::string_view, StageTotals> stages;
    std::map<std::string_view, std::int64_t> packets;  // sent, by packet_name()
};

// What keeps a stream from going faster.
struct Limit {
    std::string_view key;
    std::optional<Load> load;  // if it is a resource that is saturated
    std::string title;
    std::string reason;
    std::string_view remedy;
};

struct Findings {
    RunDescription run;
    RunEnd end;

    Counters counters;
    std::map<int, Counters> node_counters;

    std::int64_t posted = 0;
    std::int64_t failed = 0;
    // These count the requests that were seen from post to end. With Until::completion, only signalled ones
    // are.
    Distribution latency;
    std::map<std::string_view, Distribution> latency_by_opcode;
    std::map<std::string_view, Time> path_waiting;  // on their critical paths, by stage
    std::shared_ptr<const TracedRequest> typical;
    std::shared_ptr<const TracedRequest> slowest;
    std::shared_ptr<const TracedRequest> chosen;
    // The one of these that the user asked for, and what to call it, such as "A typical request".
    std::shared_ptr<const TracedRequest> shown;
    std::string_view role;

    // These count the requests that were delivered or completed, and did not fail.
    std::int64_t carried = 0;
    std::int64_t bytes = 0;
    Time first_post{};
    Time active{};         // the time with at least one request in flight
    double in_flight = 0;  // the mean during that time, for each node that sends
    std::vector<Load> loads;
    std::optional<Limit> limit;  // nothing unless the run is a stream

    double per_second(std::int64_t amount) const {
        return active > Time{} ? static_cast<double>(amount) * 1e9 / to_ns(active) : 0;
    }
};

}  // namespace hcasim::trace
