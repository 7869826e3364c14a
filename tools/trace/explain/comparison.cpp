#include "tools/trace/explain/comparison.h"

#include <fmt/core.h>

#include <cmath>
#include <optional>

#include "tools/common/quoting.h"
#include "tools/trace/explain/sentences.h"
#include "tools/trace/explain/wording.h"

namespace hcasim::trace {
namespace {

// The sentence names stages until they make up this much of the difference.
constexpr double explained_share = 0.8;
constexpr std::size_t most_named_stages = 4;

std::string latency_verdict(const TracedRequest& a, const TracedRequest& b) {
    const Time change = b.latency - a.latency;
    std::vector<std::pair<std::string_view, Time>> stages;
    for (const StepPair& pair : pair_steps(a, b)) {
        auto known = std::find_if(stages.begin(), stages.end(),
                                  [&](const auto& each) { return each.first == pair.step.stage; });
        (known != stages.end() ? *known : stages.emplace_back(pair.step.stage, Time{})).second +=
            pair.change();
    }
    if (change == Time{}) {
        const bool same =
            std::all_of(stages.begin(), stages.end(), [](const auto& each) { return each.second == Time{}; });
        return same ? "A and B take the same time in every stage."
                    : "A and B take the same time, in different stages.";
    }
    const int sign = change > Time{} ? 1 : -1;
    std::stable_sort(stages.begin(), stages.end(), [&](const auto& one, const auto& other) {
        return sign * one.second > sign * other.second;
    });
    std::vector<std::string> named;
    double share = 0;
    for (const auto& [stage, difference] : stages) {
        if (share >= explained_share || named.size() == most_named_stages) {
            break;
        }
        named.push_back(fmt::format("{} ({}{})", stage, sign > 0 ? "+" : "", rounded(difference)));
        share += to_ns(difference) / to_ns(change);
    }
    const std::string extent = share > 1.005 ? "more than all" : percent(share);
    return fmt::format("B is {} {} than A: {} {} up {} of that.", rounded(std::chrono::abs(change)),
                       sign > 0 ? "slower" : "faster", listed(named), named.size() == 1 ? "makes" : "make",
                       extent);
}

std::string rate_verdict(const Findings& a, const Limit& limit_a, const Findings& b, const Limit& limit_b) {
    const auto ratio = [&](std::int64_t of_a, std::int64_t of_b) { return b.pace(of_b) / a.pace(of_a); };
    const std::string bytes =
        a.bytes > 0 ? fmt::format(" and {:.3g} times the bytes", ratio(a.bytes, b.bytes)) : "";
    const std::string limits =
        limit_a.title == limit_b.title
            ? "the limit of both is " + limit_a.title
            : fmt::format("the limit of A is {}, and that of B is {}", limit_a.title, limit_b.title);
    return fmt::format("In a second, B moves {:.3g} times the requests{} of A: {}.",
                       ratio(a.carried, b.carried), bytes, limits);
}

// Nothing unless it is mostly the threads that make the round trips differ.
std::optional<std::string> round_trip_verdict(const RoundTrip& a, const RoundTrip& b) {
    constexpr int least_part_of_trip = 20;
    const Time change = b.latency - a.latency;
    const Time of_threads = b.in_threads() - a.in_threads();
    if (a.hops.size() != b.hops.size() || std::chrono::abs(change) <= a.latency / least_part_of_trip ||
        to_ns(of_threads) / to_ns(change) <= 0.5) {
        return std::nullopt;
    }
    return fmt::format("A round trip of B is {} {} than one of A: it spends {} with the threads, against {}.",
                       rounded(std::chrono::abs(change)), change > Time{} ? "slower" : "faster",
                       rounded(b.in_threads()), rounded(a.in_threads()));
}

}  // namespace

bool are_alike(const TracedRequest& a, const TracedRequest& b) {
    return a.wqe.opcode == b.wqe.opcode && a.wqe.bytes == b.wqe.bytes;
}

void show_like_requests(Findings& a, Findings& b) {
    if (!a.question.asks_for_typical() || are_alike(*a.shown, *b.shown)) {
        return;
    }
    // A greeting that both programs happen to send is not what the user is comparing.
    double in_common = 0.1;
    for (const auto& [kind, of_a] : a.kinds) {
        const auto of_b = b.kinds.find(kind);
        if (of_b != b.kinds.end() && std::min(of_a.share, of_b->second.share) > in_common &&
            (!of_a.typical->is_cold() || a.shown->is_cold()) &&
            (!of_b->second.typical->is_cold() || b.shown->is_cold())) {
            in_common = std::min(of_a.share, of_b->second.share);
            a.shown = of_a.typical;
            b.shown = of_b->second.typical;
        }
    }
}

std::string describe_unlikeness(const Findings& a, const Findings& b) {
    return fmt::format(
        "This does not compare like with like{}: A is a {}, and B a {}.",
        a.question.asks_for_typical() ? ", as the runs have no usual kind of request in common" : "",
        describe_work(*a.shown), describe_work(*b.shown));
}

std::vector<StepPair> pair_steps(const TracedRequest& a, const TracedRequest& b) {
    std::vector<StepPair> pairs;
    pairs.reserve(a.steps.size() + b.steps.size());
    for (const Step& step : a.steps) {
        pairs.push_back({step, step.total(), Time{}});
    }
    // Steps that only B has go just before the next one that both have.
    auto next = pairs.end();
    for (auto step = b.steps.rbegin(); step != b.steps.rend(); ++step) {
        const auto shared = std::find_if(pairs.begin(), pairs.end(), [&](const StepPair& pair) {
            return pair.step.stage == step->stage && pair.step.leg == step->leg;
        });
        next = shared != pairs.end() ? shared : pairs.insert(next, {*step, Time{}, Time{}});
        next->b = step->total();
    }
    return pairs;
}

std::string verdict(const Findings& a, const Findings& b) {
    if (a.limit && b.limit && a.carried > 0) {
        return rate_verdict(a, *a.limit, b, *b.limit);
    }
    const bool has_trips = a.round_trips && b.round_trips && a.question.asks_for_typical();
    const auto of_trips =
        has_trips ? round_trip_verdict(*a.round_trips->typical, *b.round_trips->typical) : std::nullopt;
    return of_trips ? *of_trips : latency_verdict(*a.shown, *b.shown);
}

std::vector<std::string> changed_parameters(const RunDescription& a, const RunDescription& b) {
    std::vector<std::string> changes;
    for (const auto& [key, value] : a.parameters) {
        if (const auto other = b.parameters.find(key);
            other != b.parameters.end() && other->second != value) {
            changes.push_back(printable(fmt::format("{}: {} in A, {} in B", key, value, other->second)));
        }
    }
    return changes;
}

}  // namespace hcasim::trace
