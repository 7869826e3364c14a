// Turns probes into findings, in one pass and in bounded memory, from a live run or from a trace.
#pragma once

#include <set>
#include <unordered_map>

#include "tools/trace/analysis/chains.h"
#include "tools/trace/analysis/coverage.h"
#include "tools/trace/analysis/findings.h"
#include "tools/trace/analysis/question.h"
#include "tools/trace/analysis/request_assembler.h"

namespace hcasim::trace {

class Analysis : public ProbeSink {
public:
    Analysis(const RunDescription& run, const Question& question);
    Analysis(const Analysis&) = delete;
    Analysis& operator=(const Analysis&) = delete;

    void record(const Probe& probe) override;
    // Call it once.
    Findings conclude(const RunEnd& end);

private:
    // By the address of the name, which is quick; equal names are joined at the end.
    struct RawCounters {
        std::unordered_map<const char*, StageTotals> stages;
        std::map<std::string_view, std::int64_t> packets;
    };

    void count(const Probe& probe);
    bool is_during_traffic(const Probe& probe);
    void take(TracedRequest&& request);
    void note_flight(const TracedRequest& request);
    void keep_example(const TracedRequest& request, std::vector<KeptStay>&& stays);
    void choose_examples();
    void join_counters();

    Findings findings_;
    RequestAssembler assembler_;
    Utilisation utilisation_;
    std::map<int, RawCounters> counters_;
    Time traffic_until_{};
    Coverage active_;
    double flight_ns_ = 0;
    std::set<int> senders_;
    Time last_retired_{};
    Reservoir<TracedRequest> sample_;
    std::vector<Grouper> groupers_;
    ThreadTimes thread_times_;
    ChainFinder chains_;
};

}  // namespace hcasim::trace
