#include <algorithm>
#include <functional>
#include <iostream>
#include <set>

#include "host/installation.h"
#include "model/config/text.h"
#include "tools/calibrate/comparison.h"
#include "tools/calibrate/fit.h"
#include "tools/calibrate/simulator.h"
#include "tools/cli/fabric_options.h"
#include "tools/cli/measurement_files.h"
#include "tools/cli/output_file.h"
#include "tools/cli/subcommand.h"

namespace hcasim::cli {
namespace {

// The time of a fit grows with its points, and this many take a few minutes on two cores.
constexpr int usual_points_to_fit = 32;

std::vector<calibrate::Knob> chosen_knobs(const Arguments& arguments, bool has_load) {
    std::set<const config::Declaration*> taken;
    for (const std::string& assignment : arguments.values("set")) {
        taken.insert(&config::find_declaration(config::trim(assignment.substr(0, assignment.find('=')))));
    }
    std::vector<calibrate::Knob> knobs;
    if (!arguments.has("fit")) {
        for (const calibrate::Knob& knob : calibrate::usual_knobs(has_load)) {
            if (std::none_of(knob.parameters().begin(), knob.parameters().end(),
                             [&](const auto* parameter) { return taken.count(parameter) != 0; })) {
                knobs.push_back(knob);
            }
        }
        return knobs;
    }
    taken.clear();
    for (const std::string& name : config::split(config::join(arguments.values("fit"), ","), ',')) {
        for (const config::Declaration* parameter : knobs.emplace_back(name).parameters()) {
            if (!taken.insert(parameter).second) {
                throw config::Error(parameter->key() + " is named twice");
            }
        }
    }
    return knobs;
}

calibrate::Measurements without_loopbacks(calibrate::Measurements points) {
    const auto loopbacks = std::remove_if(
        points.begin(), points.end(), [](const calibrate::Measurement& point) { return point.is_loopback; });
    if (loopbacks == points.begin()) {
        throw config::Error("every run was a loopback, and a fit needs runs between two machines");
    }
    if (loopbacks != points.end()) {
        std::cerr << "hcasim: the fit leaves out the loopback runs\n";
    }
    points.erase(loopbacks, points.end());
    return points;
}

// A table may hold the points of several systems, whereas a profile describes one.
calibrate::Measurements points_of_one_system(const calibrate::Measurements& all, const std::string& profile) {
    std::set<std::string> systems;
    calibrate::Measurements own;
    for (const calibrate::Measurement& point : all) {
        systems.insert(point.profile);
        if (point.profile.empty() || point.profile == profile) {
            own.push_back(point);
        }
    }
    systems.erase("");
    if (systems.size() > 1 && systems.count(profile) == 0) {
        throw config::Error("the points are of several systems; choose one with --profile: " +
                            config::excerpt(config::join({systems.begin(), systems.end()}, ", ")));
    }
    return systems.size() > 1 ? own : all;
}

std::string provenance(const calibrate::Measurements& points) {
    std::set<std::string> sources;
    for (const calibrate::Measurement& point : points) {
        sources.insert(point.source);
    }
    return std::to_string(points.size()) + (points.size() == 1 ? " point" : " points") + " from " +
           config::join({sources.begin(), sources.end()}, ", ");
}

std::string findings_text(const calibrate::Fit& fit, const config::Profile& start) {
    std::string fitted;
    std::string undetermined;
    for (const auto& [knob, doubt] : fit.findings) {
        const std::string setting = "  " + knob.name() + " = " + knob.text_in(fit.profile);
        if (doubt.empty()) {
            fitted += setting + " (was " + knob.text_in(start) + ")\n";
        } else {
            undetermined += config::join({setting, doubt}, ": ") + "\n";
        }
    }
    return (fitted.empty() ? "" : "\nFitted:\n" + fitted) +
           (undetermined.empty() ? "" : "\nNot determined by the data, and so unchanged:\n" + undetermined);
}

std::string fitted_profile_text(calibrate::Fit fit, const std::string& source,
                                const std::string& description) {
    config::Names keys;
    for (const auto& [knob, doubt] : fit.findings) {
        for (const config::Declaration* parameter : knob.parameters()) {
            if (doubt.empty()) {
                keys.push_back(parameter->key());
                fit.profile.set({parameter, calibrate::Knob(parameter->key()).text_in(fit.profile),
                                 config::Origin::fitted, source});
            }
        }
    }
    fit.profile.describe(description);
    return "# Written by `hcasim calibrate`.\n" + config::changes_to_toml(fit.profile, keys);
}

int execute_calibrate(const Arguments& arguments) {
    if (arguments.operands().empty()) {
        throw config::Error(
            "calibrate needs saved output of perftest, as in: hcasim calibrate rack.txt > rack.toml");
    }

    const std::string most = arguments.value("points").value_or(std::to_string(usual_points_to_fit));
    const int most_points = reading("--points", [&] { return parse_bounded(most, 1, 1000); });
    const calibrate::Measurements all = without_loopbacks(read_measurement_files(arguments.operands()));
    const std::string base = arguments.value("profile").value_or(all.front().likeliest_profile());
    calibrate::FitTask task;
    task.start = chosen_profile(base, arguments);
    FileClaims claims;
    claims.read(task.start);
    claim_measurement_files(claims, arguments.operands());
    const std::optional<OutputFile> output = claim_output_file(arguments, "output", claims);

    calibrate::Measurements points = points_of_one_system(all, base);
    const bool has_load =
        std::any_of(points.begin(), points.end(), std::mem_fn(&calibrate::Measurement::is_load));
    task.knobs = reading("--fit", [&] { return chosen_knobs(arguments, has_load); });
    const std::vector<bool> chosen = choose_points(points, static_cast<std::size_t>(most_points));
    for (std::size_t index = 0; index < points.size(); ++index) {
        points[index].profile = "the new profile";
        if (chosen[index]) {
            task.points.push_back(points[index]);
        }
    }
    calibrate::Simulator simulator(host::own_program());
    task.simulate = [&](const config::Profile& profile) { return simulator.simulate(profile, task.points); };
    task.progress = [&](const std::string& step) { std::cerr << "hcasim: " << step << '\n'; };

    // All points come first, so that a run that cannot be repeated stops us before the long part.
    task.progress("read " + provenance(points) + "; fitting to " + std::to_string(task.points.size()));
    simulator.simulate(task.start, points);
    const calibrate::Fit fit = calibrate::fit(task);

    const std::string source = provenance(task.points);
    const std::string text =
        fitted_profile_text(fit, source, arguments.value("description").value_or("Fitted to " + source));
    if (output) {
        output->write(text);
    } else {
        std::cout << text << std::flush;
    }

    calibrate::Comparison residuals;
    for (const double value : simulator.simulate(fit.profile, points)) {
        residuals.push_back({points[residuals.size()], value, chosen[residuals.size()]});
    }
    task.progress("done, after " + std::to_string(simulator.runs()) + " runs");
    (output ? std::cout : std::cerr) << '\n' << to_table(residuals) << findings_text(fit, task.start);
    return 0;
}

}  // namespace

Subcommand calibrate_subcommand() {
    Subcommand calibrate;
    calibrate.name = "calibrate";
    calibrate.summary = "fit a profile to perftest output from your own cluster";
    calibrate.forms = {"[options] FILE..."};
    calibrate.description =
        "Reads saved output of ib_{send,write,read,atomic}_{lat,bw} or of `load`, or a CSV table of\n"
        "points, and prints a profile on which the model gives the same figures. Progress, the residuals,\n"
        "and the parameters that the data could not determine go to stderr. It takes a few minutes.\n\n"
        "Sweeps (-a) of the send, write and read tests determine most, and `load` the limits of a busy\n"
        "adapter. A FILE of - is stdin.";
    calibrate.options = {
        {"profile", "NAME|FILE", "the profile to start from (default: one like the card of the first run)"},
        {"set", "KEY=VALUE", "state a parameter that you know, so that it is not fitted"},
        {"fit", "KEY,...", "fit only these parameters; KEY+KEY move in proportion"},
        {"points", "N",
         "fit to at most N points, and predict the rest (default " + std::to_string(usual_points_to_fit) +
             ")"},
        {"description", "TEXT", "one line about the machine, for the profile"},
        {"output", "FILE", "write the profile there, and the residuals to stdout"},
    };
    calibrate.examples = {
        {"hcasim calibrate rack.txt > rack.toml",
         "Make a profile of your cluster from saved perftest output"},
        {"hcasim calibrate --profile cx3-fdr --fit pcie.latency,link.switch_latency --output rack.toml *.log",
         "Fit two parameters only"},
    };
    calibrate.execute = execute_calibrate;
    return calibrate;
}

}  // namespace hcasim::cli
