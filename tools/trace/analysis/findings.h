// All that an analysis found out about a run. The text, the statistics and the report each present this.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/trace/analysis/distribution.h"
#include "tools/trace/analysis/groups.h"
#include "tools/trace/analysis/request.h"
#include "tools/trace/analysis/round_trip.h"
#include "tools/trace/analysis/thread_times.h"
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
    const ProgramThread* thread = nullptr;  // if it is a thread, or its core
};

// Requests of one opcode and size.
struct RequestKind {
    double share = 0;  // of all requests, as a sample of them has it
    std::shared_ptr<const TracedRequest> typical;
};

struct Findings {
    Question question;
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
    std::map<std::pair<card::Opcode, std::int64_t>, RequestKind> kinds;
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
    Time traffic{};        // from the first post until the last request's end
    double in_flight = 0;  // the mean during that time, for each node that sends
    std::vector<Load> loads;
    std::optional<Limit> limit;  // nothing unless the run is a stream

    std::vector<GroupTable> tables;
    std::vector<ThreadProfile> threads;
    std::vector<SpanProfile> spans;
    std::optional<RoundTrips> round_trips;

    double per_second(std::int64_t amount) const { return rate_over(active, amount); }
    // The same, but where the programs set the pace, their time between requests counts too.
    double pace(std::int64_t amount) const {
        return rate_over(round_trips || (limit && limit->key == "core") ? traffic : active, amount);
    }
    const ThreadProfile* profile_of(const ProgramThread* identity) const {
        const auto found = std::find_if(threads.begin(), threads.end(), [&](const ThreadProfile& thread) {
            return thread.identity == identity;
        });
        return found != threads.end() ? &*found : nullptr;
    }
    const ThreadProfile* busiest_thread_on(const Resource& core) const {
        const auto found = std::find_if(threads.begin(), threads.end(), [&](const ThreadProfile& thread) {
            return thread.identity->node == core.node && thread.core == core.unit;
        });
        return found != threads.end() ? &*found : nullptr;
    }

private:
    static double rate_over(Time time, std::int64_t amount) {
        return time > Time{} ? static_cast<double>(amount) * 1e9 / to_ns(time) : 0;
    }
};

}  // namespace hcasim::trace
