#include "tools/calibrate/measurement.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "hcasim/error.h"
#include "hcasim/profile.h"
#include "model/config/text.h"
#include "model/config/units.h"

namespace hcasim::calibrate {

std::string Measurement::test() const {
    config::Names words = {tool};
    for (const auto& [option, argument] : options) {
        words.push_back(argument.empty() ? option : config::join({option, argument}, " "));
    }
    return config::join(words, " ");
}

std::string Measurement::likeliest_profile() const {
    if (is_ethernet) {
        return is_mlx5() ? "cx5-roce" : "cx3-roce";
    }
    return std::string(is_mlx5() ? "cx5-edr" : config::default_profile);
}

const std::vector<std::string>& perftest_tools() {
    static const std::vector<std::string> tools = {"ib_send_lat",   "ib_write_lat", "ib_read_lat",
                                                   "ib_atomic_lat", "ib_send_bw",   "ib_write_bw",
                                                   "ib_read_bw",    "ib_atomic_bw"};
    return tools;
}

bool measures_latency(std::string_view tool) {
    return tool.find("_lat") != std::string_view::npos;
}

std::string_view name_of(Metric metric) {
    constexpr std::array<std::string_view, 6> names = {"t_typical", "t_avg",   "bw_avg",
                                                       "rate",      "latency", "event_cost"};
    return names.at(static_cast<std::size_t>(metric));
}

std::string_view unit_of(Metric metric) {
    if (metric == Metric::rate) {
        return "M/s";
    }
    return metric == Metric::bw_avg ? "MiB/s" : "us";
}

double scale_of(std::string_view unit, Metric metric, std::int64_t bytes) {
    unit = config::trim(unit);
    if (unit.empty()) {
        throw config::Error("the unit is missing; write it like " + std::string(unit_of(metric)));
    }
    if (metric == Metric::rate) {
        if (config::lowercase(unit) != "m/s" && config::lowercase(unit) != "mpps") {
            throw config::Error("the unit of a rate is M/s, not " + config::quote(unit));
        }
        return 1;
    }
    if (config::lowercase(unit) == "mpps" && metric == Metric::bw_avg) {
        return 1e6 * static_cast<double>(bytes) / mebibyte;
    }
    const std::string one = "1 " + std::string(unit);
    if (metric != Metric::bw_avg) {
        return to_ns(config::parse_duration(one)) / 1000;
    }
    return unit.substr(0, 2) == "MB" && config::parse_bandwidth(one) == 1e6
               ? 1
               : config::parse_bandwidth(one) / mebibyte;
}

std::optional<double> to_number(std::string_view text) {
    double number = 0;
    const auto [rest, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
    const bool whole = failure == std::errc{} && rest == text.data() + text.size();
    return whole && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

double median(Values values) {
    std::sort(values.begin(), values.end());
    return (values.at((values.size() - 1) / 2) + values.at(values.size() / 2)) / 2;
}

}  // namespace hcasim::calibrate
