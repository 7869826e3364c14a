#include "tools/trace/analysis/thread_times.h"

#include <algorithm>
#include <tuple>

#include "tools/trace/analysis/request.h"
#include "tools/trace/names.h"

namespace hcasim::trace {
namespace {

constexpr std::size_t most_span_labels = 1024;
// With fewer, there is no rate to be limited.
constexpr std::int64_t fewest_verbs_of_load = 16;

std::size_t index_of_state(std::string_view name) {
    return std::find_if(thread_states.begin(), thread_states.end(),
                        [&](const Stage& state) { return name == state; }) -
           thread_states.begin();
}

}  // namespace

Time ThreadProfile::in(const Stage& state) const {
    return states.at(index_of_state(state.name));
}

Time ThreadProfile::total() const {
    Time total{};
    for (const Time time : states) {
        add_time(total, time);
    }
    return total;
}

void ThreadTimes::add(const Probe& probe) {
    const ProgramOrigin& origin = probe.origin;
    const Block block = probe.resource.block;
    const Time length = std::max(probe.ended - probe.queued, Time{});
    if (block == Block::span && origin.label != nullptr) {
        const bool has_room = spans_.size() < most_span_labels || spans_.count(*origin.label) != 0;
        spans_[has_room ? *origin.label : "(others)"].add(length);
    }
    if (origin.thread == nullptr) {
        return;
    }
    if (block == Block::sample && origin.site != nullptr) {
        add_time(threads_[origin.thread].sampled[origin.site], length);
    } else if (block == Block::cpu && (probe.stage == stage::post_send || probe.stage == stage::poll)) {
        ++threads_[origin.thread].profile.verbs;
    } else if (block == Block::thread && index_of_state(probe.stage) < thread_states.size()) {
        ThreadTally& tally = threads_[origin.thread];
        add_time(tally.profile.states.at(index_of_state(probe.stage)), length);
        add_time(tally.busy_by_core[origin.core], probe.stage == stage::sleeping ? Time{} : length);
    }
}

std::vector<HotFunction> ThreadTimes::hot_functions(const ThreadTally& tally) {
    // By function, and then by line. The site of the lowest address stands for its line.
    std::map<std::string, std::map<std::string, HotFunction>> lines;
    double sampled_ns = 0;
    for (const auto& [site, time] : tally.sampled) {
        HotFunction& line = lines[function_of(*site)][title_of(*site)];
        line.hottest = line.hottest == nullptr || site->address < line.hottest->address ? site : line.hottest;
        add_time(line.time, time);
    }
    std::vector<HotFunction> functions;
    for (const auto& [name, of_function] : lines) {
        HotFunction& function = functions.emplace_back(HotFunction{name});
        Time most{-1};
        for (const auto& [title, line] : of_function) {
            function.hottest = line.time > most ? line.hottest : function.hottest;
            most = std::max(most, line.time);
            add_time(function.time, line.time);
        }
        sampled_ns += to_ns(function.time);
    }
    std::stable_sort(functions.begin(), functions.end(),
                     [](const auto& one, const auto& other) { return one.time > other.time; });
    for (HotFunction& function : functions) {
        function.time = from_ns(to_ns(tally.profile.in(stage::computing)) * to_ns(function.time) /
                                std::max(sampled_ns, 1.0));
    }
    return functions;
}

std::vector<ThreadProfile> ThreadTimes::threads() const {
    std::vector<ThreadProfile> profiles;
    for (const auto& [identity, tally] : threads_) {
        if (tally.profile.total() == tally.profile.in(stage::sleeping)) {
            continue;
        }
        ThreadProfile& profile = profiles.emplace_back(tally.profile);
        profile.identity = identity;
        profile.core =
            std::max_element(tally.busy_by_core.begin(), tally.busy_by_core.end(),
                             [](const auto& one, const auto& other) { return one.second < other.second; })
                ->first;
        profile.functions = hot_functions(tally);
    }
    const auto rank = [](const ThreadProfile& each) {
        return std::tuple{-each.busy(), each.identity->process, each.identity->number, each.identity->name,
                          each.states};
    };
    std::sort(profiles.begin(), profiles.end(),
              [&](const auto& one, const auto& other) { return rank(one) < rank(other); });
    return profiles;
}

std::vector<SpanProfile> ThreadTimes::spans() const {
    std::vector<SpanProfile> spans;
    spans.reserve(spans_.size());
    for (const auto& [label, length] : spans_) {
        spans.push_back({label, length});
    }
    std::stable_sort(spans.begin(), spans.end(), [](const auto& one, const auto& other) {
        return one.length.total() > other.length.total();
    });
    return spans;
}

std::vector<Load> loads_of_cores(const std::vector<ThreadProfile>& threads,
                                 const std::unordered_map<const ProgramThread*, Time>& backlogs,
                                 Time traffic) {
    struct CoreTally {
        Time busy{};
        Time observed{};
        std::int64_t verbs = 0;
    };
    std::map<std::pair<int, int>, CoreTally> cores;
    for (const ThreadProfile& thread : threads) {
        CoreTally& core = cores[{thread.identity->node, thread.core}];
        const auto backlog = backlogs.find(thread.identity);
        add_time(core.busy, std::min(thread.busy(), backlog != backlogs.end() ? backlog->second : never));
        core.observed = std::max({core.observed, thread.total(), traffic});
        core.verbs += thread.verbs;
    }
    std::vector<Load> loads;
    for (const auto& [place, core] : cores) {
        if (core.verbs >= fewest_verbs_of_load) {
            loads.push_back(load_of_core(place.first, place.second, core.busy, core.observed));
        }
    }
    return loads;
}

}  // namespace hcasim::trace
