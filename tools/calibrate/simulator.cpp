#include "tools/calibrate/simulator.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <stdexcept>

#include "model/config/text.h"
#include "tools/calibrate/readers.h"
#include "tools/calibrate/saved_text.h"
#include "tools/common/jobs.h"
#include "tools/common/quoting.h"
#include "tools/common/scenario_program.h"

namespace hcasim::calibrate {
namespace {

constexpr std::int64_t fewest_iterations = 5;  // perftest's limit

std::int64_t numeric_option(const Measurement& point, const char* option) {
    const auto found = point.options.find(option);
    return found == point.options.end() ? 1 : std::stoi(found->second);
}

// The median of a few round trips is the steady one. A stream needs to be long enough for its start to be as
// small a part of it as in the measured run, or else negligible.
std::int64_t iterations_for(const Measurement& point) {
    if (point.is_latency()) {
        return point.bytes <= 65536 ? 13 : fewest_iterations;
    }
    constexpr std::int64_t enough_bytes = 8 << 20;
    constexpr std::int64_t enough_messages = 5000;
    const std::int64_t usual = point.tool == "ib_write_bw" ? 5000 : 1000;
    const std::int64_t enough =
        std::min(enough_bytes / point.bytes, enough_messages) / numeric_option(point, "-q");
    const std::int64_t wanted = std::min(point.iterations > 0 ? point.iterations : usual, enough);
    const std::int64_t list = numeric_option(point, "-l");
    return (std::max(wanted, fewest_iterations) + list - 1) / list * list;
}

double value_in(const JobResult& result, const Measurement& point, const config::Profile& profile) {
    Measurements rows;
    if (result.status == 0) {
        const std::vector<std::string> lines = clean_lines(result.output);
        rows = point.is_load() ? read_point_table(lines, point.tool)
                               : read_perftest_output(lines, point.tool).points;
    }
    if (rows.size() != 1 || rows.front().bytes != point.bytes) {
        throw std::runtime_error("could not repeat `" + shell_line(measuring_command(point)) + "`, from " +
                                 point.source + ":\n" +
                                 std::string(config::trim(result.output + result.messages)));
    }
    const bool is_in_cycles = point.is_latency() && !point.is_load();
    return is_in_cycles ? rows.front().value / profile.parameters().host.clock * 1e6 : rows.front().value;
}

// A number that `load` would refuse is left for it to explain.
int other_hosts_of(const Measurement& point) {
    constexpr std::string_view key = "hosts=";
    constexpr double most = 63;
    const auto word = point.options.lower_bound(std::string(key));
    const bool is_given = word != point.options.end() && word->first.compare(0, key.size(), key) == 0;
    return static_cast<int>(
        std::clamp(is_given ? to_number(word->first.substr(key.size())).value_or(1) : 1, 1.0, most));
}

Words load_command(const Measurement& point) {
    const std::string flow = fmt::format("bytes={} metric={}{}", point.bytes, name_of(point.metric),
                                         point.test().substr(load_tool.size()));
    Words command = {point.tool, "--scale", "1", "--point", flow};
    for (int node = 1; node <= other_hosts_of(point); ++node) {
        command.push_back(fmt::format("node{}", node));
    }
    return command;
}

Words settings_of(const config::Profile& profile) {
    Words options;
    const config::Profile usual = config::load_profile(config::default_profile);
    for (std::size_t index = 0; index < usual.settings().size(); ++index) {
        const config::Setting& setting = profile.settings()[index];
        // load_command() knows the nodes by their usual names.
        if (setting.value != usual.settings()[index].value && setting.declaration->key() != "host.names") {
            options.push_back("--set=" + setting.declaration->key() + "=" + setting.value);
        }
    }
    return options;
}

Words run_of(const std::string& hcasim, const Words& settings, const Measurement& point) {
    Words run = {hcasim, point.is_load() ? "run" : "pair"};
    run.insert(run.end(), settings.begin(), settings.end());
    if (!point.topology.empty()) {
        run.push_back("--set=link.topology=" + point.topology);
    }
    Words program = {point.tool};
    if (point.is_load()) {
        run.push_back(fmt::format("--nodes={}", other_hosts_of(point) + 1));
        program = self_starting_command(point.tool);
    }
    run.emplace_back("--");
    run.insert(run.end(), program.begin(), program.end());
    const Words command = measuring_command(point);
    run.insert(run.end(), command.begin() + 1, command.end());
    return run;
}

}  // namespace

Words measuring_command(const Measurement& point) {
    if (point.is_load()) {
        return load_command(point);
    }
    Words command = config::split(point.test(), ' ');
    if (point.tool.find("atomic") == std::string::npos) {
        command.insert(command.end(), {"-s", std::to_string(point.bytes)});
    }
    // Latency comes in cycles, as hundredths of a microsecond are too coarse to fit to. The peak bandwidth
    // takes long to compute, and is not needed.
    command.insert(command.end(),
                   {"-n", std::to_string(iterations_for(point)), point.is_latency() ? "-C" : "-N"});
    return command;
}

Values Simulator::simulate(const config::Profile& profile, const Measurements& points) {
    const Words settings = settings_of(profile);
    const auto command_for = [&](const Measurement& point) { return run_of(hcasim_, settings, point); };

    std::vector<Words> commands;
    std::vector<const Measurement*> missing;
    for (const Measurement& point : points) {
        if (Words command = command_for(point); results_.count(command) == 0) {
            commands.push_back(std::move(command));
            missing.push_back(&point);
        }
    }
    // A run keeps about one core busy, but also waits for its processes to start and end.
    constexpr int most_at_once = 16;
    const int signal = run_jobs(commands, std::min(usable_cores() + 1, most_at_once),
                                [&](std::size_t index, const JobResult& result) {
                                    results_[commands[index]] = value_in(result, *missing[index], profile);
                                });
    if (signal != 0) {
        std::raise(signal);
    }

    Values values;
    for (const Measurement& point : points) {
        values.push_back(results_.at(command_for(point)));
    }
    return values;
}

}  // namespace hcasim::calibrate
