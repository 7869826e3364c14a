#include "tools/trace/recording.h"

#include <filesystem>
#include "tools/trace/analysis/analysis.h"
#include "tools/trace/explain/statistics.h"
#include "tools/trace/packet_ladder.h"
#include "tools/trace/pcap_writer.h"
#include "tools/trace/perfetto/writer.h"
#include "tools/trace/report/report.h"
#include "tools/trace/timeline_writer.h"
#include "tools/trace/vcd_writer.h"

namespace hcasim::trace {
namespace {

// A file that is written from the findings at the end. It is opened at the start, so that a bad path fails
// before the run.
class Summary {
public:
    Summary(const char* kind, const std::string& path, std::string (*render)(const Findings&))
        : file_(kind, path), render_(render) {}

    void write(const Findings& findings) { file_.close(render_(findings)); }

private:
    TraceFile file_;
    std::string (*render_)(const Findings&);
};

class AnalysisOutput : public Output {
public:
    AnalysisOutput(const RecordingPlan& plan, const RunDescription& run, Findings* findings)
        : analysis_(run, plan.question), findings_(findings) {
        if (plan.stats) {
            summaries_.emplace_back("statistics", *plan.stats, statistics_json);
        }
        if (plan.report) {
            summaries_.emplace_back("report", *plan.report, report_html);
        }
    }

    void record(const Probe& probe) override { analysis_.record(probe); }

    void finish(const RunEnd& end) override {
        Findings findings = analysis_.conclude(end);
        for (Summary& summary : summaries_) {
            summary.write(findings);
        }
        if (findings_ != nullptr) {
            *findings_ = std::move(findings);
        }
    }

private:
    Analysis analysis_;
    Findings* findings_;
    std::list<Summary> summaries_;
};

}  // namespace

Recording::Recording(const RecordingPlan& plan, RunDescription run, Findings* findings)
    : filter_(plan.limits) {
    run.partial = run.partial || plan.limits.is_partial();
    if (plan.trace) {
        const bool is_protobuf = std::filesystem::path(*plan.trace).extension() == ".pftrace";
        outputs_.add(is_protobuf ? make_pftrace_writer(*plan.trace, run)
                                 : std::make_unique<TimelineWriter>(*plan.trace, run));
    }
    if (plan.pcap) {
        outputs_.add(std::make_unique<PcapWriter>(*plan.pcap, run.is_ethernet()));
    }
    if (plan.vcd) {
        outputs_.add(std::make_unique<VcdWriter>(*plan.vcd, run));
    }
    if (plan.ladder) {
        outputs_.add(make_packet_ladder(*plan.ladder));
    }
    if (plan.stats || plan.report || findings != nullptr) {
        outputs_.add(std::make_unique<AnalysisOutput>(plan, run, findings));
    }
}

}  // namespace hcasim::trace
