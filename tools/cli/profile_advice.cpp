#include "tools/cli/profile_advice.h"

#include <fmt/core.h>

#include <cmath>
#include <optional>

#include "model/fabric/link_rate.h"

namespace hcasim::cli {
namespace {

// Smaller messages say more of the adapter and the host than of the link.
constexpr std::int64_t least_telling_bytes = 2048;
constexpr double tolerable_error = 0.1;

// In MiB/s, in one direction.
double throughput_of(const calibrate::Measurement& point) {
    if (point.is_latency()) {
        return static_cast<double>(point.bytes) / point.value * 1e6 / calibrate::mebibyte;
    }
    return point.options.count("-b") != 0 ? point.value / 2 : point.value;
}

double capacity_of(const config::Profile& profile) {
    return model::link_rate(profile.parameters().link).data_rate / calibrate::mebibyte;
}

std::optional<std::string> find_fitting_profile(const calibrate::Measurement& point,
                                                calibrate::Simulator& simulator) {
    std::optional<std::string> best;
    double least_error = tolerable_error;
    for (const std::string& name : config::builtin_profile_names()) {
        const config::Profile profile = config::load_profile(name);
        const config::Parameters& parameters = profile.parameters();
        const bool is_other_family =
            !point.device.empty() && (parameters.device.family == "mlx5") != point.is_mlx5();
        if ((parameters.link.layer == "ethernet") != point.is_ethernet || is_other_family ||
            capacity_of(profile) < throughput_of(point)) {
            continue;
        }
        if (const double error = std::abs(point.error_of(simulator.simulate(profile, {point}).front()));
            error < least_error) {
            best = name;
            least_error = error;
        }
    }
    return best;
}

}  // namespace

Words advise_on_profiles(const calibrate::Comparison& comparison,
                         const std::map<std::string, config::Profile>& profiles,
                         calibrate::Simulator& simulator) {
    std::map<std::pair<std::string, std::string>, calibrate::ComparedPoint> fastest;
    for (const calibrate::ComparedPoint& each : comparison) {
        if (!each.point.is_loopback && !each.point.is_load()) {
            calibrate::ComparedPoint& known =
                fastest.try_emplace({each.point.source, each.point.profile}, each).first->second;
            known = throughput_of(each.point) > throughput_of(known.point) ? each : known;
        }
    }
    Words advice;
    for (const auto& [system, compared] : fastest) {
        const calibrate::Measurement& point = compared.point;
        const double capacity = capacity_of(profiles.at(point.profile));
        const bool is_impossible = throughput_of(point) > capacity;
        if (!is_impossible &&
            (point.bytes < least_telling_bytes || std::abs(compared.error()) < tolerable_error)) {
            continue;
        }
        const std::optional<std::string> fitting = find_fitting_profile(point, simulator);
        const std::string subject = fmt::format("{}: {} at {} bytes", point.source, point.tool, point.bytes);
        if (is_impossible) {
            advice.push_back(fmt::format(
                "{} moves {:.0f} MiB/s, and the link of {} carries at most {:.0f}; {}", subject,
                throughput_of(point), point.profile, capacity,
                fitting
                    ? "--profile " + *fitting + " fits it"
                    : "no built-in profile fits it, so set link.rate and pcie.*, or use `hcasim calibrate`"));
        } else if (fitting && *fitting != point.profile) {
            advice.push_back(
                fmt::format("{} is far from {}; --profile {} fits it", subject, point.profile, *fitting));
        }
    }
    return advice;
}

}  // namespace hcasim::cli
