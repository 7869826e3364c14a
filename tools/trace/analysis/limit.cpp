#include "tools/trace/analysis/limit.h"

#include <fmt/core.h>

#include "tools/trace/explain/wording.h"
#include "tools/trace/names.h"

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

constexpr std::string_view buffer_title = "the room for packets that wait for their payload or for credits";
constexpr std::string_view buffer_remedy =
    "Raise hca.transmit_buffer or pcie.read_tags, or lower pcie.latency.";
constexpr std::string_view resend_remedy = "Post receives in time, and look for `drop_` stages in the trace.";

constexpr LimitingWait read_window_wait = {stage::process_wqe, "read_window",
                                           "the number of READs and atomics that a QP may have in flight",
                                           "Raise max_rd_atomic and hca.read_window, or use more QPs."};

constexpr LimitingWait limiting_waits[] = {
    {stage::process_wqe, "transmit_buffer", buffer_title, buffer_remedy},
    {stage::process_packet, "transmit_buffer", buffer_title, buffer_remedy},
    {stage::process_response, "transmit_buffer", buffer_title, buffer_remedy},
    {stage::await_fetch, "wqe_fetch", "the fetch of WQEs, a few at a time for each QP",
     "Use more QPs, raise hca.fetch_wqes, or lower pcie.latency."},
    {stage::await_turn, "transmit_buffer", buffer_title, buffer_remedy},
    {stage::await_unit, "transmit_buffer", buffer_title, buffer_remedy},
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

// PCIe may be full of the reads that answer doorbells, rather than of payload.
std::optional<Limit> doorbell_reads(const Findings& findings, const Limit& busiest) {
    if (busiest.key != "pcie_down") {
        return std::nullopt;
    }
    const auto& stages = findings.node_counters.at(busiest.load->resource.node).stages;
    const auto bytes_of = [&](std::string_view stage) {
        const auto found = stages.find(stage);
        return found == stages.end() ? 0 : static_cast<double>(found->second.bytes);
    };
    const double wqe_bytes = bytes_of(stage::wqe_fetch) + bytes_of(stage::wqe_fetch_empty);
    const double share = wqe_bytes / bytes_of(stage::completion_tlps);
    if (!(share > 0.5)) {
        return std::nullopt;
    }
    return Limit{"wqe_reads", busiest.load, "the reading of WQEs over " + busiest.title,
                 fmt::format("{}, and {} of what the adapter reads are WQEs", busiest.reason, percent(share)),
                 "Each doorbell costs a read: post lists, inline the data, or lower hca.first_fetch."};
}

// A core that is mostly in verbs needs other remedies than one that computes.
Limit saturated_core(const Findings& findings, const Load& core) {
    constexpr double telling_verbs = 1.0 / 3;
    const ThreadProfile& thread = *findings.busiest_thread_on(core.resource);
    const auto reason = [&](Time time, const std::string& activity) {
        return fmt::format("the core is busy {} of the time, and thread {} spends {} {}",
                           percent(core.utilisation), title_of(*thread.identity), percent(thread.share(time)),
                           activity);
    };
    const auto driver = std::find_if(findings.loads.begin(), findings.loads.end(), [&](const Load& load) {
        return load.resource.block == Block::cpu && load.resource.node == core.resource.node &&
               load.resource.unit == core.resource.unit;
    });
    const HotFunction* hottest = thread.functions.empty() ? nullptr : &thread.functions.front();
    const Time computing = hottest != nullptr ? hottest->time : thread.in(stage::computing);
    const Time verbs = thread.in(stage::verbs);
    if (verbs > computing && thread.share(verbs) > telling_verbs && driver != findings.loads.end()) {
        return {driver->kind->key,    *driver,        driver->title(), reason(verbs, "in verbs"),
                driver->kind->remedy, thread.identity};
    }
    return {core.kind->key,
            core,
            core.title(),
            reason(computing, hottest != nullptr ? "in " + title_of(*hottest->hottest) : "computing"),
            core.kind->remedy,
            thread.identity};
}

// Requests may queue for a thread that is not busy at all, as it waits for something else.
std::optional<Limit> idle_thread(const Findings& findings, const RoundTrip& trip) {
    const ProgramThread* awaited = nullptr;
    Time longest{};
    for (const ChainHop& hop : trip.hops) {
        for (const auto& [thread, time] : {std::pair{hop.request->origin.thread, hop.await_thread},
                                           std::pair{hop.request->taker(), hop.await_receiver()}}) {
            awaited = time > longest ? thread : awaited;
            longest = std::max(longest, time);
        }
    }
    const ThreadProfile* thread = findings.profile_of(awaited);
    const double share = to_ns(longest) / to_ns(trip.latency);
    if (thread == nullptr || share < 0.5) {
        return std::nullopt;
    }
    return Limit{
        "thread",
        std::nullopt,
        fmt::format("thread {} of node {}", title_of(*awaited), awaited->node),
        fmt::format(
            "a round trip spends {} of its time waiting for it, though it is busy only {} of the time",
            percent(share), percent(thread->share(thread->busy()))),
        "It waits or sleeps while requests are queued. Let it go on to the next one, or use more threads.",
        awaited};
}

// Small requests among large ones are not held up by what limits the large, but by the large ones' turns.
std::optional<Limit> turns_of_others(const Findings& findings) {
    constexpr std::int64_t much_larger = 16;
    const TracedRequest& typical = *findings.typical;
    Time waited{};
    for (const Step& step : typical.steps) {
        waited += step.stage == stage::await_turn ? step.total() : Time{};
    }
    const double share = to_ns(waited) / to_ns(typical.latency);
    if (share < telling_wait || findings.bytes < much_larger * typical.wqe.bytes * findings.carried) {
        return std::nullopt;
    }
    return Limit{
        "turns", std::nullopt, "the turns of QPs that send more",
        fmt::format("a typical request spends {} of its time waiting for them", percent(share)),
        "Keep fewer large requests in flight, send them from another adapter, or lower hca.send_quantum."};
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
    const std::string_view stage = longest->stage;
    // Either of these leaves requests unstarted in the adapter, and then unfetched in the ring.
    const bool holds_back_work =
        stage == stage::process_wqe || stage == stage::await_unit || stage == stage::await_fetch;
    if (holds_back_work && findings.typical->fetches()) {
        longest = &read_window_wait;
    }
    return Limit{longest->key, std::nullopt, std::string(longest->title),
                 fmt::format("nothing is saturated, and requests spend {} of their time waiting at {}",
                             percent(share), stage),
                 longest->remedy};
}

}  // namespace

std::optional<Limit> find_limit(const Findings& findings) {
    if (findings.run.partial || !findings.typical) {
        return std::nullopt;
    }
    if (auto limit = turns_of_others(findings)) {
        return limit;
    }
    if (const auto limit = saturated_resource(findings.loads)) {
        if (limit->load->resource.block == Block::thread) {
            return saturated_core(findings, *limit->load);
        }
        return doorbell_reads(findings, *limit).value_or(*limit);
    }
    // A sender may poll its completions long after the answers have come, so round trips are the better
    // count.
    const std::optional<RoundTrips>& trips = findings.round_trips;
    const double depth = trips ? trips->in_flight() : findings.in_flight;
    if (depth < stream_depth) {
        return std::nullopt;
    }
    if (auto limit = trips ? idle_thread(findings, *trips->typical) : std::nullopt) {
        return limit;
    }
    if (findings.in_flight < stream_depth) {
        return std::nullopt;
    }
    if (auto limit = longest_wait(findings)) {
        return limit;
    }
    return Limit{"program", std::nullopt, "the program",
                 fmt::format("nothing is saturated by the {:.1f} {} that it keeps in flight", depth,
                             trips ? "round trips" : "requests"),
                 "Keep more requests in flight, or do less between posts."};
}

}  // namespace hcasim::trace
