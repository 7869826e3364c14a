#include "tools/trace/explain/sentences.h"

#include <fmt/core.h>

#include "tools/trace/explain/wording.h"

namespace hcasim::trace {

std::string describe_work(const TracedRequest& request) {
    return fmt::format("{} of {}{}{}", upper_case(opcode_name(request.wqe.opcode)),
                       counted(request.wqe.bytes, "byte"), request.wqe.is_inline ? ", inline" : "",
                       request.failed ? ", which failed" : "");
}

std::string describe_post(const TracedRequest& request) {
    return fmt::format("posted on node {} at {:.3f} us", request.node, to_ns(request.posted) / 1000);
}

std::string describe_latencies(const Findings& findings) {
    const Distribution& latency = findings.latency;
    return fmt::format("Latency of {}: least {}, median {}, 99th percentile {}, most {}.",
                       counted(latency.count(), "request"), rounded(latency.quantile(0)),
                       rounded(latency.quantile(0.5)), rounded(latency.quantile(0.99)),
                       rounded(latency.most()));
}

std::string describe_rate(const Findings& findings) {
    const double rate = findings.per_second(findings.carried);
    const std::string requests =
        rate < 1e5 ? fmt::format("{:.0f}", rate) : fmt::format("{:.3g} million", rate / 1e6);
    return requests + " requests/s, " + with_prefix(findings.per_second(findings.bytes), "B/s");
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
