#include "tools/cli/output_options.h"

#include <filesystem>

#include "model/config/text.h"
#include "model/config/units.h"

namespace hcasim::cli {
namespace {

constexpr int highest_qpn = 0xffffff;

const Words& file_options() {
    static const Words names = {"trace", "stats", "report", "pcap", "vcd", "ladder"};
    return names;
}

class RunRecorder : public host::Recorder {
public:
    RunRecorder(const trace::RecordingPlan& plan, const trace::RunDescription& run) : recording_(plan, run) {}

    void record(const Probe& probe) override { recording_.record(probe); }
    void finish(Time end) override { recording_.finish({end}); }

private:
    trace::Recording recording_;
};

trace::Limits chosen_limits(const Arguments& arguments) {
    trace::Limits limits;
    if (const auto from = arguments.value("trace-from")) {
        limits.from = reading("--trace-from", [&] { return config::parse_duration(*from); });
    }
    if (const auto to = arguments.value("trace-to")) {
        limits.to = reading("--trace-to", [&] { return config::parse_duration(*to); });
    }
    if (limits.to <= limits.from) {
        throw config::Error("--trace-to must be later than --trace-from");
    }
    for (const std::string& node : arguments.values("trace-node")) {
        limits.nodes.insert(
            reading("--trace-node", [&] { return parse_bounded(node, 0, host::max_nodes - 1); }));
    }
    for (const std::string& qp : arguments.values("trace-qp")) {
        limits.qps.insert(reading("--trace-qp", [&] { return parse_bounded(qp, 0, highest_qpn); }));
    }
    return limits;
}

}  // namespace

std::vector<Option> output_options() {
    return {
        {"trace", "FILE.pftrace",
         "write a timeline for Perfetto and `hcasim explain`; as JSON under any other suffix"},
        {"stats", "FILE.json", "write latencies, rates and counters, for scripts"},
        {"report", "FILE.html", "write a page that shows where the time went"},
        {"pcap", "FILE", "write the packets, for Wireshark; FILE.pcapng also names their requests"},
        {"vcd", "FILE", "write each block's activity, for a waveform viewer"},
        {"ladder", "FILE.svg", "draw the first 40 packets as a ladder diagram"},
        {"trace-from", "TIME", "record only from this simulated time on"},
        {"trace-to", "TIME", "record only up to this simulated time"},
        {"trace-node", "N", "record only this node; may be repeated"},
        {"trace-qp", "QPN", "record only this QP's requests; may be repeated"},
    };
}

void claim_command_files(FileClaims& claims, const Arguments& arguments) {
    Words words = arguments.operands();
    for (const char* option : {"server", "client", "on"}) {
        const Words parts = config::split(config::join(arguments.values(option), " "), ' ');
        words.insert(words.end(), parts.begin(), parts.end());
    }
    // A bare word is more likely a mode, or a program on the PATH, than a file.
    for (const std::string& word : words) {
        if (std::error_code failure; word.find_first_of("./") != std::string::npos &&
                                     std::filesystem::is_regular_file(word, failure)) {
            claims.read(word, "the command's " + config::quote(word));
        }
    }
}

void claim_recordings(FileClaims& claims, const Arguments& arguments, const std::string& whose) {
    for (const std::string& option : file_options()) {
        // Each run of a sweep has descriptors of its own.
        if (const auto path = arguments.value(option); path && (whose.empty() || !names_descriptor(*path))) {
            claims.write(*path, config::join({"--", option, whose}, ""));
        }
    }
}

trace::RecordingPlan recording_plan(const Arguments& arguments) {
    return {arguments.value("trace"),  arguments.value("pcap"),
            arguments.value("vcd"),    arguments.value("stats"),
            arguments.value("report"), arguments.value("ladder"),
            chosen_limits(arguments),  {}};
}

void plan_outputs(host::RunPlan& plan, const config::Profile& profile, const Arguments& arguments) {
    FileClaims claims;
    claims.read(profile);
    claim_command_files(claims, arguments);
    claim_recordings(claims, arguments);
    const trace::RecordingPlan recording = recording_plan(arguments);
    const trace::Limits& limits = recording.limits;
    if (!limits.nodes.empty() && *limits.nodes.rbegin() >= plan.nodes) {
        throw config::Error("--trace-node: the nodes are numbered 0 to " + std::to_string(plan.nodes - 1));
    }
    if (!recording.writes_files()) {
        if (limits.is_partial() || limits.from != Time{} || limits.to != never) {
            throw config::Error(
                "there is nothing to limit without --trace, --stats, --report, --pcap, --vcd or --ladder");
        }
        return;
    }
    // Without their own paths in them, the files of a repeated run have the same bytes.
    trace::RunDescription run{HCASIM_VERSION, arguments.restate(file_options()), plan.nodes,
                              static_cast<int>(plan.parameters.host.adapters)};
    for (const config::Setting& setting : profile.settings()) {
        run.parameters[setting.declaration->key()] = setting.value;
    }
    plan.make_recorder = [recording, run] { return std::make_unique<RunRecorder>(recording, run); };
}

}  // namespace hcasim::cli
