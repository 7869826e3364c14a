// All the files that the user asked for, behind one sink.
#pragma once

#include <optional>
#include <string>

#include "tools/trace/analysis/question.h"
#include "tools/trace/limits.h"
#include "tools/trace/output.h"

namespace hcasim::trace {

struct Findings;

struct RecordingPlan {
    std::optional<std::string> trace, pcap, vcd, stats, report, ladder;
    Limits limits;
    Question question;

    bool writes_files() const { return trace || pcap || vcd || stats || report || ladder; }
};

class Recording : public ProbeSink {
public:
    // Opens the files. With `findings`, it also analyses for the caller, and finish() stores the result
    // there.
    Recording(const RecordingPlan& plan, RunDescription run, Findings* findings = nullptr);

    void record(const Probe& probe) override {
        if (filter_.admits(probe)) {
            outputs_.record(probe);
        }
    }
    void finish(const RunEnd& end) { outputs_.finish(end); }

private:
    ProbeFilter filter_;
    Outputs outputs_;
};

}  // namespace hcasim::trace
