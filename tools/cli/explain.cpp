#include <unistd.h>

#include <chrono>
#include <iostream>

#include "model/config/text.h"
#include "tools/cli/output_options.h"
#include "tools/cli/subcommand.h"
#include "tools/common/quoting.h"
#include "tools/trace/explain/comparison.h"
#include "tools/trace/explain/statistics.h"
#include "tools/trace/explain/text.h"
#include "tools/trace/explain/wording.h"
#include "tools/trace/names.h"
#include "tools/trace/timeline_reader.h"

namespace hcasim::cli {
namespace {

// One line on a terminal, which goes when the reading is done.
class ReadingProgress {
public:
    explicit ReadingProgress(const std::string& path) : name_(printable(path)) {}
    ReadingProgress(const ReadingProgress&) = delete;
    ReadingProgress& operator=(const ReadingProgress&) = delete;
    ~ReadingProgress() { std::cerr << (is_shown_ ? "\r\033[K" : ""); }

    void show(double share) {
        if (isatty(STDERR_FILENO) != 0 && Clock::now() >= due_) {
            std::cerr << "\rhcasim: read " << trace::percent(share) << " of " << name_;
            due_ = Clock::now() + std::chrono::milliseconds(250);
            is_shown_ = true;
        }
    }

private:
    using Clock = std::chrono::steady_clock;

    std::string name_;
    Clock::time_point due_ = Clock::now() + std::chrono::seconds(1);
    bool is_shown_ = false;
};

trace::Question asked_question(const Arguments& arguments) {
    trace::Question question;
    const std::string until = arguments.value("until").value_or("delivery");
    if (until != "delivery" && until != "completion") {
        throw config::Error("--until: " + config::unknown_name("choice", until, {"delivery", "completion"}));
    }
    question.until = until == "delivery" ? trace::Until::delivery : trace::Until::completion;
    const std::string request = arguments.value("request").value_or("typical");
    question.shows_slowest = request == "slowest";
    if (const std::optional<RequestId> id = trace::parse_request(request)) {
        question.request = *id;
    } else if (request != "typical" && request != "slowest") {
        throw config::Error("--request: '" + printable(request) +
                            "' is not typical, slowest, or a request's name such as 3:sq:72:0");
    }
    const config::Names choices(trace::grouping_names.begin(), trace::grouping_names.end());
    for (const std::string& name : arguments.values("by")) {
        const auto found = std::find(choices.begin(), choices.end(), name);
        if (found == choices.end()) {
            throw config::Error("--by: " + config::unknown_name("choice", name, choices));
        }
        if (const auto grouping = static_cast<trace::Grouping>(found - choices.begin());
            std::count(question.groupings.begin(), question.groupings.end(), grouping) == 0) {
            question.groupings.push_back(grouping);
        }
    }
    return question;
}

trace::Findings analyse_trace(const std::string& path, const trace::RecordingPlan& plan) {
    trace::Findings findings;
    std::optional<trace::Recording> recording;
    trace::RunEnd end{Time{}, false};
    try {
        ReadingProgress progress(path);
        const auto begin = [&](const trace::RunDescription& run) -> ProbeSink& {
            return recording.emplace(plan, run, &findings);
        };
        end = trace::read_timeline(path, {begin, [&](double share) { progress.show(share); }});
    } catch (const trace::TruncatedTimeline& cut) {
        // A kill can tear a write, and the rest of such a trace is worth having.
        std::cerr << "hcasim: " << cut.what() << "; only the part that is there is explained\n";
    }
    if (recording) {
        recording->finish(end);
    }
    return findings;
}

void require_request(const trace::Findings& findings, const std::string& path,
                     const trace::Question& question) {
    if (findings.shown) {
        return;
    }
    const std::string name = printable(path);
    if (findings.typical) {
        throw config::Error(name + " does not hold request " + trace::name_of(question.request) +
                            " from post to end; one that it holds is " +
                            trace::name_of(findings.typical->id));
    }
    if (findings.posted == 0) {
        throw config::Error(name + " holds no request to explain: no send was posted while it was recorded");
    }
    throw config::Error(name + " holds " + trace::counted(findings.posted, "post") + ", but no request's " +
                        (question.until == trace::Until::delivery ? "delivery or completion" : "completion"));
}

int execute_explain(const Arguments& arguments) {
    const Words& paths = arguments.operands();
    if (paths.empty() || paths.size() > 2) {
        throw config::Error("explain needs one trace or two, as in: hcasim explain send.pftrace");
    }
    FileClaims claims;
    for (const std::string& path : paths) {
        claims.read(path, "the trace to explain");
    }
    claim_recordings(claims, arguments);
    trace::RecordingPlan plan = recording_plan(arguments);
    plan.question = asked_question(arguments);
    if (paths.size() == 2 && plan.writes_files()) {
        throw config::Error("explain writes files from one trace at a time");
    }
    const bool wants_json = arguments.has("json");
    std::vector<trace::Findings> runs;
    for (const std::string& path : paths) {
        runs.push_back(analyse_trace(path, plan));
        if (!wants_json || paths.size() == 2 || plan.question.request != RequestId::none) {
            require_request(runs.back(), path, plan.question);
        }
    }
    if (runs.size() == 1) {
        std::cout << (wants_json ? trace::statistics_json(runs[0]) : trace::explanation(runs[0]));
    } else {
        trace::show_like_requests(runs[0], runs[1]);
        std::cout << (wants_json ? trace::comparison_json(runs[0], runs[1])
                                 : trace::comparison(runs[0], runs[1]));
    }
    return 0;
}

}  // namespace

Subcommand explain_subcommand() {
    Subcommand explain;
    explain.name = "explain";
    explain.summary = "say where a trace's time went, or why two traces differ";
    explain.forms = {"[options] TRACE", "[options] A B"};
    explain.description =
        "Names what limits the rate, be it a part of the adapter or a thread's core. Prints the\n"
        "critical path of a round trip and of one request, and what each thread did with its time.\n"
        "Given two traces, it sets them side by side and says what differs.\n\n"
        "It can also write from a trace any of the files that the run could have written.";
    explain.options = {
        {"request", "WHICH", "typical (default), slowest, or a name such as 3:sq:72:0"},
        {"until", "delivery|completion", "end at the request's effect (default), or the sender's poll"},
        {"by", "WHAT", "print a table by site, thread, qp, size or opcode; may be repeated"},
        {"json", "", "print JSON instead of text"},
    };
    for (const Option& option : output_options()) {
        explain.options.push_back(option);
    }
    explain.examples = {
        {"hcasim explain send.pftrace", "See where a request's time went, in a file that --trace wrote"},
        {"hcasim explain --request slowest send.pftrace", "See what held up the slowest request"},
        {"hcasim explain --by site app.pftrace", "See which lines of a program post what"},
        {"hcasim explain before.pftrace after.pftrace", "Find out why two runs differ"},
    };
    explain.execute = execute_explain;
    return explain;
}

}  // namespace hcasim::cli
