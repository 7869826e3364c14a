#include "tools/calibrate/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "model/config/text.h"
#include "tools/calibrate/simulator.h"
#include "tools/common/json.h"

namespace hcasim::calibrate {
namespace {

constexpr int comparison_format = 1;

Comparison only(const Comparison& comparison, bool fitted) {
    Comparison part;
    std::copy_if(comparison.begin(), comparison.end(), std::back_inserter(part),
                 [&](const ComparedPoint& each) { return each.fitted == fitted; });
    return part;
}

const char* role_name(bool fitted) {
    return fitted ? "fitted" : "predicted";
}

}  // namespace

ErrorSummary summarise(const Comparison& comparison) {
    Values errors;
    for (const ComparedPoint& each : comparison) {
        errors.push_back(std::abs(each.error()));
    }
    std::sort(errors.begin(), errors.end());
    return {median(errors), errors.at((9 * errors.size() + 9) / 10 - 1), errors.back()};
}

std::string to_table(const Comparison& comparison) {
    std::size_t width = 0;
    for (const ComparedPoint& each : comparison) {
        width = std::max(width, each.point.test().size());
    }
    std::string table;
    std::string heading;
    for (const ComparedPoint& each : comparison) {
        const Measurement& point = each.point;
        if (std::string own = fmt::format("{} against {}", point.profile, point.source); own != heading) {
            heading = std::move(own);
            table += fmt::format("{}\n  {:<{}} {:>8} {:>10} {:>10} {:<5} {:>7}\n",
                                 (table.empty() ? "" : "\n") + heading, "test", width, "bytes", "measured",
                                 "simulated", "unit", "error");
        }
        table += fmt::format("  {:<{}} {:>8} {:>10.2f} {:>10.2f} {:<5} {:>+6.1f}%  {}\n", point.test(), width,
                             point.bytes, point.value, each.simulated, unit_of(point.metric),
                             100 * each.error(), role_name(each.fitted));
    }
    table += '\n';
    for (const bool fitted : {true, false}) {
        if (const Comparison part = only(comparison, fitted); !part.empty()) {
            const ErrorSummary errors = summarise(part);
            table += fmt::format(
                "{} {} point{}: median error {:.1f}%, nine in ten within {:.1f}%, worst {:.1f}%\n",
                part.size(), role_name(fitted), part.size() == 1 ? "" : "s", 100 * errors.median,
                100 * errors.ninetieth_percentile, 100 * errors.worst);
        }
    }
    return table;
}

std::string to_json(const Comparison& comparison) {
    JsonDocument document;
    auto& json = document.writer;
    json.SetMaxDecimalPlaces(7);
    const ErrorSummary errors = summarise(comparison);
    json.StartObject();
    write_member(json, "format", comparison_format);
    write_member(json, "median_error", errors.median);
    write_member(json, "p90_error", errors.ninetieth_percentile);
    write_member(json, "worst_error", errors.worst);
    json.Key("points");
    json.StartArray();
    for (const ComparedPoint& each : comparison) {
        const Measurement& point = each.point;
        json.StartObject();
        write_member(json, "source", point.source);
        write_member(json, "profile", point.profile);
        write_member(json, "tool", point.tool);
        write_member(json, "command", config::join(perftest_command(point), " "));
        write_member(json, "bytes", point.bytes);
        write_member(json, "metric", name_of(point.metric));
        write_member(json, "unit", unit_of(point.metric));
        write_member(json, "measured", point.value);
        write_member(json, "simulated", each.simulated);
        write_member(json, "error", each.error());
        write_member(json, "fitted", each.fitted);
        json.EndObject();
    }
    json.EndArray();
    json.EndObject();
    return document.text();
}

}  // namespace hcasim::calibrate
