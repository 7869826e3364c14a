#include "cli/fabric_options.h"

#include <algorithm>

#include "config/text.h"
#include "config/units.h"
#include "trace/timeline_writer.h"

namespace hcasim::cli {
namespace {

class TimelineRecorder : public runtime::Recorder {
public:
    TimelineRecorder(const std::string& path, const trace::RunDescription& run) : writer_(path, run) {}

    void record(const Probe& probe) override { writer_.record(probe); }
    void finish(Time end) override { writer_.finish(end); }

private:
    trace::TimelineWriter writer_;
};

// The first choice is the default.
std::string chosen_word(const Arguments& arguments, const std::string& option, const config::Names& choices) {
    std::string word = arguments.value(option).value_or(choices.front());
    if (std::find(choices.begin(), choices.end(), word) == choices.end()) {
        throw config::Error("--" + option + ": " + config::unknown_name("choice", word, choices));
    }
    return word;
}

Time parse_run_duration(const std::string& text) {
    const Time duration = config::parse_duration(text);
    if (duration <= Time::zero()) {
        throw config::Error("'" + text + "' must be longer than zero");
    }
    return duration;
}

}  // namespace

std::vector<Option> fabric_options() {
    return {
        {"profile", "NAME|FILE",
         "the hardware to simulate (default " + std::string(config::default_profile) + ")"},
        {"set", "KEY=VALUE", "change one parameter; `hcasim profile` shows them all"},
        {"nodes", "N", "machines in the fabric (default 2)"},
        {"trace", "FILE.json", "write a timeline that Perfetto opens"},
        {"clock", "virtual|real", "the time that programs see (default virtual)"},
        {"driver", "hcasim|stock", "our provider (default), or the distribution's libmlx4"},
        {"for", "DURATION", "end successfully after this much simulated time"},
        {"expect-traffic", "", "fail if nothing goes through the adapter"},
    };
}

config::Profile chosen_profile(const std::string& name, const Arguments& arguments) {
    config::Profile profile = config::load_profile(name);
    for (const std::string& assignment : arguments.values("set")) {
        reading("--set", [&] { profile.set(assignment); });
    }
    return profile;
}

runtime::RunPlan fabric_plan(const Arguments& arguments) {
    runtime::RunPlan plan;
    const std::string profile = arguments.value("profile").value_or(std::string(config::default_profile));
    plan.parameters = chosen_profile(profile, arguments).parameters();
    plan.real_clock = chosen_word(arguments, "clock", {"virtual", "real"}) == "real";
    plan.stock_driver = chosen_word(arguments, "driver", {"hcasim", "stock"}) == "stock";
    plan.expect_traffic = arguments.has("expect-traffic");
    if (const auto nodes = arguments.value("nodes")) {
        plan.nodes = reading("--nodes", [&] { return parse_bounded(*nodes, 1, runtime::max_nodes); });
    }
    if (const auto duration = arguments.value("for")) {
        plan.duration = reading("--for", [&] { return parse_run_duration(*duration); });
    }
    if (const auto path = arguments.value("trace")) {
        // Without its own path in it, the trace of a repeated run has the same bytes.
        const trace::RunDescription run{HCASIM_VERSION, arguments.restate("trace")};
        plan.make_recorder = [path = *path, run] { return std::make_unique<TimelineRecorder>(path, run); };
    }
    return plan;
}

}  // namespace hcasim::cli
