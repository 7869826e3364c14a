#include "tools/trace/analysis/limit.h"

#include <fmt/core.h>

#include "tools/trace/explain/wording.h"

namespace hcasim::trace {
namespace {

// Below 1, as a short stream spends some of its time starting and ending.
constexpr double saturated = 0.8;
constexpr double as_busy = 0.03;
constexpr double stream_depth = 2;
// The share of the latency that makes a wait the limit when nothing is saturated.
constexpr double telling_wait = 0.3;

struct LimitingWait {
    std::string_view stage;
    std::string_view key;
    std::string_view title;
    std::string_view remedy;
};

constexpr std::string_view buffer_remedy =
    "Raise hca.transmit_buffer or pcie.read_tags, or lower pcie.latency.";
constexpr std::string_view resend_remedy = "Post receives in time, and look for `drop_` stages in the trace.";

constexpr LimitingWait read_window_wait = {stage::process_wqe, "read_window",
                                           "the number of READs and atomics that a QP may have in flight",
                                           "Raise max_rd_atomic and hca.read_window, or use more QPs."};

constexpr LimitingWait limiting_waits[] = {
    {stage::process_wqe, "transmit_buffer", "the room for packets that wait for their payload or for credits",
     buffer_remedy},
    {stage::process_packet, "transmit_buffer",
     "the room for packets that wait for their payload or for credits", buffer_remedy},
    {stage::process_response, "transmit_buffer",
     "the room for packets that wait for their payload or for credits", buffer_remedy},
    {stage::wqe_fetch, "wqe_fetch", "the fetch of WQEs, one read at a time for each QP",
     "Use smaller WQEs or more QPs, or lower pcie.latency."},
    {stage::wqe_fetch_shared, "wqe_fetch", "the fetch of WQEs, one read at a time for each QP",
     "Use smaller WQEs or more QPs, or lower pcie.latency."},
    {stage::wire, "credits", "the link's credits", "Raise link.receive_buffer, or lower link.cable_latency."},
    {stage::receive_packet, "receiver", "the receiver's waits for host memory",
     "Raise hca.receive_prefetch, or post receives earlier."},
    {stage::rnr_timer, "retries", "sending again", resend_remedy},
    {stage::ack_timeout, "retries", "sending again", resend_remedy},
    {stage::await_resend, "retries", "sending again", resend_remedy},
};

std::optional<Limit> saturated_resource(const std::vector<Load>& loads) {
    if (loads.empty() || loads.front().utilisation < saturated) {
        return std::nullopt;
    }
    const Load* limit = &loads.front();
    for (const Load& load : loads) {
        if (load.utilisation >= loads.front().utilisation - as_busy && load.kind < limit->kind) {
            limit = &load;
        }
    }
    return Limit{limit->kind->key, *limit, limit->title(),
                 fmt::format("it is busy {} of the time", percent(limit->utilisation)), limit->kind->remedy};
}

std::optional<Limit> longest_wait(const Findings& findings) {
    const LimitingWait* longest = nullptr;
    double share = telling_wait;
    const double total = to_ns(findings.latency.mean()) * static_cast<double>(findings.latency.count());
    for (const LimitingWait& wait : limiting_waits) {
        const auto found = findings.path_waiting.find(wait.stage);
        if (found != findings.path_waiting.end() && to_ns(found->second) / total > share) {
            longest = &wait;
            share = to_ns(found->second) / total;
        }
    }
    if (longest == nullptr) {
        return std::nullopt;
    }
    const mlx4::Opcode opcode = findings.typical->wqe.opcode;
    if (longest->stage == read_window_wait.stage &&
        (opcode == mlx4::Opcode::read || mlx4::is_atomic(opcode))) {
        longest = &read_window_wait;
    }
    return Limit{longest->key, std::nullopt, std::string(longest->title),
                 fmt::format("nothing is saturated, and requests spend {} of their time waiting at {}",
                             percent(share), longest->stage),
                 longest->remedy};
}

}  // namespace

std::optional<Limit> find_limit(const Findings& findings) {
    if (findings.run.partial || !findings.typical) {
        return std::nullopt;
    }
    if (auto limit = saturated_resource(findings.loads)) {
        return limit;
    }
    if (findings.in_flight < stream_depth) {
        return std::nullopt;
    }
    if (auto limit = longest_wait(findings)) {
        return limit;
    }
    return Limit{"program", std::nullopt, "the program",
                 fmt::format("nothing is saturated by the {:.1f} requests that it keeps in flight",
                             findings.in_flight),
                 "Keep more requests in flight, or do less between posts."};
}

}  // namespace hcasim::trace
