// Tells the probes what they know of the programs: who posted a request and where, and what each thread did
// from the run's first send to its last post or poll.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <tuple>

#include "hcasim/probe.h"
#include "host/profiler/code_sites.h"

namespace hcasim::host {

struct Thread;

class Profiler {
public:
    explicit Profiler(ProbeSink& probes) : probes_(probes) {}

    // Takes each event of a thread's journal, and returns its origin.
    ProgramOrigin note(const Thread& thread, const DriverEvent& event, const std::uint8_t* bytes);
    void finish();

private:
    struct ProfiledThread {
        ProgramThread identity;
        std::uint16_t unit = 0;
        bool is_named = false;
        std::deque<Probe> held;  // until it is known whether they lie within the traffic
    };

    ProfiledThread& profile_of(const Thread& thread);
    const CodeSite* site_of(const Thread& thread, const CallRecord& call);
    const std::string* label_of(std::string_view name);
    void hold(ProfiledThread& thread, const Probe& probe);
    void release(ProfiledThread& thread);
    void record_within_traffic(Probe probe, Time until);

    ProbeSink& probes_;
    CodeSites sites_;
    // By the process's number and its image, and the thread's number.
    std::map<std::pair<std::uint64_t, std::uint64_t>, CodeSites::Known> known_sites_;
    std::map<std::tuple<std::uint64_t, std::uint64_t, int>, ProfiledThread> threads_;
    std::map<int, std::uint16_t> threads_of_node_;
    std::set<std::string, std::less<>> labels_;
    Time first_send_ = never;
    Time latest_traffic_{};
};

}  // namespace hcasim::host
