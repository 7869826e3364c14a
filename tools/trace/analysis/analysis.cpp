#include "tools/trace/analysis/analysis.h"

#include <utility>

#include "tools/trace/analysis/critical_path.h"
#include "tools/trace/analysis/limit.h"
#include "tools/trace/names.h"

namespace hcasim::trace {
namespace {

constexpr std::size_t sample_size = 512;
constexpr std::size_t stays_of_example = 240;
constexpr std::size_t remembered_flights = 16384;
constexpr int no_node = -1;

void add_totals(StageTotals& totals, const StageTotals& more) {
    totals.count += more.count;
    totals.bytes += more.bytes;
    add_time(totals.waiting, more.waiting);
    add_time(totals.service, more.service);
}

// A long message keeps its first and last stays, which is all that a picture can show.
std::shared_ptr<const TracedRequest> as_example(TracedRequest request, std::vector<KeptStay>&& stays) {
    if (stays.size() > stays_of_example) {
        stays.erase(stays.begin() + stays_of_example / 2, stays.end() - stays_of_example / 2);
        stays.shrink_to_fit();
    }
    request.stays = std::move(stays);
    return std::make_shared<const TracedRequest>(std::move(request));
}

}  // namespace

Analysis::Analysis(const RunDescription& run, const Question& question)
    : assembler_([this](TracedRequest&& request) { take(std::move(request)); }),
      active_(remembered_flights),
      sample_(sample_size),
      groupers_(question.groupings.begin(), question.groupings.end()) {
    findings_.question = question;
    findings_.run = run;
}

void Analysis::record(const Probe& probe) {
    thread_times_.add(probe);
    chains_.note(probe);
    if (is_of_program(probe.resource.block)) {
        return;
    }
    count(probe);
    if (probe.resource.block == Block::cpu && probe.stage == stage::post_send && findings_.posted++ == 0) {
        findings_.first_post = probe.queued;
    }
    if (is_during_traffic(probe)) {
        utilisation_.add(probe);
    }
    assembler_.add(probe);
}

// Cores also work when nothing is in flight, to fill receive queues or to connect. That is no part of a
// stream.
bool Analysis::is_during_traffic(const Probe& probe) {
    constexpr Time follow_up = std::chrono::microseconds(2);
    constexpr std::uint32_t management_qpn = 1;
    if (queue_of(probe.request) == WorkQueue::send && queue_number_of(probe.request) != management_qpn) {
        traffic_until_ = std::max(traffic_until_, probe.ended + follow_up);
    }
    return probe.resource.block != Block::cpu || probe.started < traffic_until_;
}

void Analysis::count(const Probe& probe) {
    RawCounters& counters =
        counters_[probe.resource.block == Block::fabric_switch ? no_node : probe.resource.node];
    add_totals(counters.stages[probe.stage], {1, probe.bytes, std::max(probe.started - probe.queued, Time{}),
                                              std::max(probe.ended - probe.started, Time{})});
    if (const Evidence& packet = probe.evidence; packet.kind == Evidence::Kind::packet) {
        const auto headers = decode_head(packet, probe.bytes);
        ++counters.packets[headers ? packet_name(*headers) : "unknown"];
    }
}

void Analysis::take(TracedRequest&& request) {
    const bool has_path = find_critical_path(request, findings_.question.until);
    note_flight(request);
    if (!has_path) {
        return;
    }
    findings_.latency.add(request.latency);
    findings_.latency_by_opcode[opcode_name(request.wqe.opcode)].add(request.latency);
    for (const Step& step : request.steps) {
        if (step.waiting > Time{}) {
            add_time(findings_.path_waiting[step.stage], step.waiting);
        }
    }
    for (Grouper& grouper : groupers_) {
        grouper.add(request);
    }
    std::vector<KeptStay> stays = std::exchange(request.stays, {});
    if (findings_.question.until == Until::delivery && !findings_.run.partial) {
        chains_.add(request);
    }
    keep_example(request, std::move(stays));
}

void Analysis::note_flight(const TracedRequest& request) {
    if (request.retired <= request.posted) {
        return;
    }
    active_.add(request.posted, request.retired);
    flight_ns_ += to_ns(request.retired - request.posted);
    last_retired_ = std::max(last_retired_, request.retired);
    senders_.insert(request.node);
    if (request.failed) {
        ++findings_.failed;
    } else if (request.is_through) {
        ++findings_.carried;
        findings_.bytes += request.wqe.bytes;
    }
}

void Analysis::keep_example(const TracedRequest& request, std::vector<KeptStay>&& stays) {
    std::shared_ptr<const TracedRequest>* place = sample_.next_place();
    const RequestId wanted = findings_.question.request;
    const bool is_slowest = !findings_.slowest || request.latency > findings_.slowest->latency;
    const bool is_chosen =
        wanted != RequestId::none && !findings_.chosen && (request.id == wanted || request.receive == wanted);
    if (place == nullptr && !is_slowest && !is_chosen) {
        return;
    }
    const std::shared_ptr<const TracedRequest> example = as_example(request, std::move(stays));
    if (place != nullptr) {
        *place = example;
    }
    findings_.slowest = is_slowest ? example : findings_.slowest;
    findings_.chosen = is_chosen ? example : findings_.chosen;
}

void Analysis::join_counters() {
    for (const auto& [node, raw] : counters_) {
        for (Counters* joined : {&findings_.counters, &findings_.node_counters[node]}) {
            for (const auto& [stage, totals] : raw.stages) {
                add_totals(joined->stages[stage], totals);
            }
            for (const auto& [packet, count] : raw.packets) {
                joined->packets[packet] += count;
            }
        }
    }
    findings_.node_counters.erase(no_node);
}

void Analysis::choose_examples() {
    const auto& sample = sample_.kept();
    findings_.typical = typical_of(sample, findings_.latency.quantile(0.5));
    std::map<decltype(Findings::kinds)::key_type, std::vector<std::shared_ptr<const TracedRequest>>> by_kind;
    for (const auto& request : sample) {
        by_kind[{request->wqe.opcode, request->wqe.bytes}].push_back(request);
    }
    for (const auto& [kind, requests] : by_kind) {
        Distribution latency;
        for (const auto& request : requests) {
            latency.add(request->latency);
        }
        findings_.kinds[kind] = {static_cast<double>(requests.size()) / static_cast<double>(sample.size()),
                                 typical_of(requests, latency.quantile(0.5))};
    }
    const Question& question = findings_.question;
    if (question.request != RequestId::none) {
        findings_.shown = findings_.chosen;
        findings_.role = "The chosen request";
    } else {
        findings_.shown = question.shows_slowest ? findings_.slowest : findings_.typical;
        findings_.role = question.shows_slowest ? "The slowest request" : "A typical request";
    }
}

Findings Analysis::conclude(const RunEnd& end) {
    assembler_.hand_on_all();
    join_counters();
    choose_examples();
    findings_.end = end;
    for (Grouper& grouper : groupers_) {
        findings_.tables.push_back(grouper.conclude());
    }
    findings_.threads = thread_times_.threads();
    findings_.spans = thread_times_.spans();
    findings_.round_trips = chains_.conclude();
    findings_.traffic = std::max(last_retired_ - findings_.first_post, Time{});
    findings_.active = active_.total();
    if (!senders_.empty()) {
        findings_.in_flight = flight_ns_ / to_ns(findings_.active) / static_cast<double>(senders_.size());
    }
    findings_.loads = utilisation_.loads(
        findings_.active, loads_of_cores(findings_.threads, chains_.backlogs(), findings_.traffic));
    findings_.limit = find_limit(findings_);
    return std::move(findings_);
}

}  // namespace hcasim::trace
