#include "tools/trace/explain/sentences.h"

#include <fmt/core.h>

#include "tools/trace/explain/wording.h"
#include "tools/trace/names.h"

namespace hcasim::trace {
namespace {

std::string in_a_second(double rate) {
    return rate < 1e5 ? fmt::format("{:.0f}", rate) : fmt::format("{:.3g} million", rate / 1e6);
}

}  // namespace

std::string describe_work(const TracedRequest& request) {
    return fmt::format("{} of {}{}{}", upper_case(opcode_name(request.wqe.opcode)),
                       counted(request.wqe.bytes, "byte"), request.wqe.is_inline ? ", inline" : "",
                       request.failed ? ", which failed" : "");
}

std::string describe_post(const TracedRequest& request) {
    return fmt::format("posted on node {} at {:.3f} us", request.node, to_ns(request.posted) / 1000);
}

std::string describe_origin(const TracedRequest& request) {
    const ProgramOrigin& origin = request.origin;
    return fmt::format("Thread {} posted it{}{}.", title_of(*origin.thread),
                       origin.site != nullptr ? " in " + title_of(*origin.site) : "",
                       origin.wr_id ? fmt::format(", with wr_id {:#x}", *origin.wr_id) : "");
}

std::string describe_round_trips(const Findings& findings) {
    const Distribution& latency = findings.round_trips->latency;
    return fmt::format("{} of {} requests, {} a second: median {}, mean {}, 99th percentile {}.",
                       counted(latency.count(), "round trip"), findings.round_trips->typical->hops.size(),
                       in_a_second(findings.round_trips->per_second()), rounded(latency.quantile(0.5)),
                       rounded(latency.mean()), rounded(latency.quantile(0.99)));
}

std::string describe_chain(const RoundTrip& trip) {
    return fmt::format(
        "A typical round trip, from node {} and back. Which post answers which is inferred from their order.",
        trip.hops.front().request->node);
}

std::string describe_threads(const Findings& findings) {
    return fmt::format("What the threads did in the {} of traffic, the busiest first:",
                       rounded(findings.traffic));
}

std::string describe_latencies(const Findings& findings) {
    const Distribution& latency = findings.latency;
    return fmt::format("Latency of {}: least {}, median {}, 99th percentile {}, most {}.",
                       counted(latency.count(), "request"), rounded(latency.quantile(0)),
                       rounded(latency.quantile(0.5)), rounded(latency.quantile(0.99)),
                       rounded(latency.most()));
}

std::string describe_rate(const Findings& findings) {
    return in_a_second(findings.pace(findings.carried)) + " requests/s, " +
           with_prefix(findings.pace(findings.bytes), "B/s");
}

std::string describe_limit(const Limit& limit) {
    return fmt::format("The limit is {}: {}.", limit.title, limit.reason);
}

std::vector<std::string> reservations(const Findings& findings) {
    std::vector<std::string> notes;
    if (!findings.end.complete) {
        notes.emplace_back("The recording broke off before the run's end.");
    }
    if (findings.run.partial) {
        notes.emplace_back(
            "Only some nodes or QPs were recorded, so nothing is said about what limits the rate.");
    }
    if (findings.failed > 0) {
        notes.push_back(counted(findings.failed, "request") + " completed with an error.");
    }
    if (const std::int64_t open = findings.posted - findings.latency.count(); open > 0) {
        notes.push_back(
            fmt::format("Of {} posted, {} had no recorded end.", counted(findings.posted, "request"), open));
    }
    return notes;
}

}  // namespace hcasim::trace
