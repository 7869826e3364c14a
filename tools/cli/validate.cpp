#include <algorithm>
#include <functional>
#include <iostream>
#include <iterator>

#include "host/installation.h"
#include "model/config/units.h"
#include "tools/calibrate/plot.h"
#include "tools/calibrate/simulator.h"
#include "tools/cli/fabric_options.h"
#include "tools/cli/measurement_files.h"
#include "tools/cli/output_file.h"
#include "tools/cli/profile_advice.h"
#include "tools/cli/subcommand.h"

namespace hcasim::cli {
namespace {

using calibrate::Comparison;
using calibrate::Measurement;
using calibrate::Measurements;
using calibrate::Published;

Measurements all_published_points() {
    Measurements points;
    for (const Published which :
         {Published::perftest, Published::load, Published::unfitted, Published::mlx5}) {
        const Measurements more = calibrate::published_measurements(which);
        points.insert(points.end(), more.begin(), more.end());
    }
    return points;
}

Measurements points_to_validate(const Arguments& arguments) {
    Measurements points =
        arguments.operands().empty() ? all_published_points() : read_measurement_files(arguments.operands());
    const std::optional<std::string> chosen = arguments.value("profile");
    const auto names_it = [&](const Measurement& point) { return point.profile == chosen; };
    if (std::any_of(points.begin(), points.end(), names_it)) {
        points.erase(std::remove_if(points.begin(), points.end(), std::not_fn(names_it)), points.end());
    }
    for (Measurement& point : points) {
        point.profile = chosen.value_or(point.profile.empty() ? point.likeliest_profile() : point.profile);
    }
    return points;
}

// The same published point, with the profile that it names itself.
const Measurement* find_among(const Measurements& published, const Measurement& point) {
    const auto found = std::find_if(published.begin(), published.end(), [&](const Measurement& other) {
        return other.source == point.source && other.test() == point.test() && other.bytes == point.bytes &&
               other.value == point.value;
    });
    return found == published.end() ? nullptr : &*found;
}

bool was_fitted_to(const Measurement& point) {
    static const Measurements perftest = calibrate::published_measurements(Published::perftest);
    static const Measurements load = calibrate::published_measurements(Published::load);
    static const Measurements mlx5 = calibrate::published_measurements(Published::mlx5);
    const Measurement* published =
        find_among(point.is_load() ? load : (point.is_mlx5() ? mlx5 : perftest), point);
    return published != nullptr && published->profile == point.profile;
}

// Of the published points, the limits are for the fit's perftest points alone, which the model meets far
// more closely than the rest. Scripts rely on that.
Comparison points_to_judge(const Arguments& arguments, const Comparison& comparison) {
    const Measurements perftest = calibrate::published_measurements(Published::perftest);
    Comparison judged;
    std::copy_if(
        comparison.begin(), comparison.end(), std::back_inserter(judged),
        [&](const calibrate::ComparedPoint& each) { return find_among(perftest, each.point) != nullptr; });
    return arguments.operands().empty() && !judged.empty() ? judged : comparison;
}

class Validation {
public:
    Validation(const Arguments& arguments, const Measurements& points) : altered_(arguments.has("set")) {
        for (const Measurement& point : points) {
            if (profiles_.count(point.profile) == 0) {
                profiles_.emplace(point.profile, chosen_profile(point.profile, arguments));
            }
        }
    }

    Comparison compare(const Measurements& points) {
        Comparison comparison;
        for (auto first = points.begin(); first != points.end();) {
            const auto end = std::find_if(first, points.end(), [&](const Measurement& point) {
                return point.profile != first->profile;
            });
            for (const double value : simulator_.simulate(profiles_.at(first->profile), {first, end})) {
                comparison.push_back({*first, value, !altered_ && was_fitted_to(*first)});
                ++first;
            }
        }
        return comparison;
    }

    void claim_profiles(FileClaims& claims) const {
        for (const auto& [name, profile] : profiles_) {
            claims.read(profile);
        }
    }

    Words advice_on(const Comparison& comparison) {
        return advise_on_profiles(comparison, profiles_, simulator_);
    }

private:
    bool altered_;
    std::map<std::string, config::Profile> profiles_;
    calibrate::Simulator simulator_{host::own_program()};
};

std::optional<double> error_limit(const Arguments& arguments, const std::string& option) {
    const std::optional<std::string> text = arguments.value(option);
    if (!text) {
        return std::nullopt;
    }
    if (text->find('%') == std::string::npos) {
        throw config::Error("--" + option + ": '" + *text + "' has no unit; write it like 5%");
    }
    return reading("--" + option, [&] { return config::parse_ratio(*text); });
}

int execute_validate(const Arguments& arguments) {
    const std::optional<double> median_limit = error_limit(arguments, "max-median");
    const std::optional<double> worst_limit = error_limit(arguments, "max-worst");
    const Measurements points = points_to_validate(arguments);
    Validation validation(arguments, points);
    FileClaims claims;
    claim_measurement_files(claims, arguments.operands());
    validation.claim_profiles(claims);
    const std::optional<OutputFile> plot = claim_output_file(arguments, "plot", claims);

    const Comparison comparison = validation.compare(points);
    const calibrate::ErrorSummary errors = summarise(points_to_judge(arguments, comparison));
    std::cout << (arguments.has("json") ? to_json(comparison, errors) : to_table(comparison)) << std::flush;
    for (const std::string& line :
         arguments.operands().empty() ? Words{} : validation.advice_on(comparison)) {
        std::cerr << "hcasim: " << line << '\n';
    }
    if (plot) {
        plot->write(to_svg(comparison, validation.compare(sweep_sizes(points))));
    }

    const bool median_fails = errors.median > median_limit.value_or(errors.median);
    if (median_fails || errors.worst > worst_limit.value_or(errors.worst)) {
        std::cerr << "hcasim: the " << (median_fails ? "median" : "worst") << " error is above its limit\n";
        return 1;
    }
    return 0;
}

}  // namespace

Subcommand validate_subcommand() {
    Subcommand validate;
    validate.name = "validate";
    validate.summary = "compare the model with measurements of real cards";
    validate.forms = {"[options] [FILE...]"};
    validate.description =
        "Runs perftest or `load` on the model for each measured point, and prints both values and\n"
        "the error. A FILE holds saved output of either, or a CSV table of points; - is stdin.\n"
        "Without files, the points are published ones. Those that the profiles were fitted to are\n"
        "summed up apart from the others, and the limits apply to perftest's fitted points of mlx4.";
    validate.options = {
        {"profile", "NAME|FILE",
         "the hardware to simulate (default: the one that each point names, or one like its card)"},
        {"set", "KEY=VALUE", "change one parameter"},
        {"json", "", "print JSON instead of a table"},
        {"plot", "FILE.svg", "draw each test's simulated curve, and the measured points"},
        {"max-median", "PERCENT", "exit with status 1 if the median error is larger"},
        {"max-worst", "PERCENT", "exit with status 1 if any error is larger"},
    };
    validate.examples = {
        {"hcasim validate", "See how far the model is from published measurements"},
        {"hcasim validate --profile cx3-fdr --plot rack.svg rack.txt",
         "Test a profile against your own cluster"},
    };
    validate.execute = execute_validate;
    return validate;
}

}  // namespace hcasim::cli
