// What the programs' threads did with their time, and where they computed.
#pragma once

#include <array>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "tools/trace/analysis/distribution.h"
#include "tools/trace/analysis/utilisation.h"

namespace hcasim::trace {

inline constexpr std::array<Stage, 5> thread_states = {stage::computing, stage::verbs, stage::waiting,
                                                       stage::sleeping, stage::await_core};

struct HotFunction {
    std::string name;  // printable
    const CodeSite* hottest = nullptr;
    Time time{};
};

struct ThreadProfile {
    const ProgramThread* identity = nullptr;
    int core = 0;  // the one that it used most
    std::array<Time, thread_states.size()> states{};
    std::int64_t verbs = 0;                // posts of sends, and completions polled
    std::vector<HotFunction> functions{};  // the hottest first; they add up to the computing

    Time in(const Stage& state) const;
    Time busy() const { return in(stage::computing) + in(stage::verbs); }
    Time total() const;
    double share(Time time) const { return total() > Time{} ? to_ns(time) / to_ns(total()) : 0; }
};

struct SpanProfile {
    std::string label;
    Distribution length;
};

class ThreadTimes {
public:
    void add(const Probe& probe);

    // The busiest first, and without those that only slept.
    std::vector<ThreadProfile> threads() const;
    // Those with the most time first.
    std::vector<SpanProfile> spans() const;

private:
    struct ThreadTally {
        ThreadProfile profile;
        std::map<int, Time> busy_by_core;
        std::unordered_map<const CodeSite*, Time> sampled;
    };

    static std::vector<HotFunction> hot_functions(const ThreadTally& tally);

    std::unordered_map<const ProgramThread*, ThreadTally> threads_;
    std::map<std::string, Distribution> spans_;
};

// The cores of the threads that use verbs, over the time `traffic`. A scan for requests that are written into
// memory looks like computing, so a thread in `backlogs` counts as busy only for as long as that gives.
std::vector<Load> loads_of_cores(const std::vector<ThreadProfile>& threads,
                                 const std::unordered_map<const ProgramThread*, Time>& backlogs,
                                 Time traffic);

}  // namespace hcasim::trace
