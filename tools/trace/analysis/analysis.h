// Turns probes into findings, in one pass and in bounded memory, from a live run or from a trace.
#pragma once

#include <random>
#include <set>
#include <unordered_map>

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
    void keep_example(TracedRequest&& request);
    void join_counters();

    Question question_;
    Findings findings_;
    RequestAssembler assembler_;
    Utilisation utilisation_;
    std::map<int, RawCounters> counters_;
    Time traffic_until_{};
    Coverage active_;
    double flight_ns_ = 0;
    std::set<int> senders_;
    std::vector<std::shared_ptr<const TracedRequest>> sample_;
    std::mt19937_64 random_;
};

}  // namespace hcasim::trace
