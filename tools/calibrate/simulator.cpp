#include "tools/calibrate/simulator.h"

#include <algorithm>
#include <csignal>
#include <stdexcept>

#include "model/config/text.h"
#include "tools/calibrate/readers.h"
#include "tools/calibrate/saved_text.h"
#include "tools/common/jobs.h"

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
    const Measurements rows = result.status == 0
                                  ? read_perftest_output(clean_lines(result.output), point.tool).points
                                  : Measurements{};
    if (rows.size() != 1 || rows.front().bytes != point.bytes) {
        throw std::runtime_error("could not repeat `" + config::join(perftest_command(point), " ") +
                                 "`, from " + point.source + ":\n" +
                                 std::string(config::trim(result.output + result.messages)));
    }
    return point.is_latency() ? rows.front().value / profile.parameters().host.clock * 1e6
                              : rows.front().value;
}

}  // namespace

Words perftest_command(const Measurement& point) {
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
    Words pair = {hcasim_, "pair"};
    const config::Profile usual = config::load_profile(config::default_profile);
    for (std::size_t index = 0; index < usual.settings().size(); ++index) {
        const config::Setting& setting = profile.settings()[index];
        if (setting.value != usual.settings()[index].value) {
            pair.push_back("--set=" + setting.declaration->key() + "=" + setting.value);
        }
    }
    pair.emplace_back("--");
    const auto command_for = [&](const Measurement& point) {
        Words command = perftest_command(point);
        command.insert(command.begin(), pair.begin(), pair.end());
        return command;
    };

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
