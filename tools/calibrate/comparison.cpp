#include "tools/calibrate/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "tools/calibrate/simulator.h"
#include "tools/common/json.h"
#include "tools/common/quoting.h"

namespace hcasim::calibrate {
namespace {

constexpr int comparison_format = 1;

// The points that are summed up together: mlx4 before mlx5, fitted before predicted, and perftest's before
// those of load.
std::vector<Comparison> groups_of(const Comparison& comparison) {
    std::vector<Comparison> groups(8);
    for (const ComparedPoint& each : comparison) {
        groups[(each.point.is_mlx5() ? 4 : 0) + (each.fitted ? 0 : 2) + (each.point.is_load() ? 1 : 0)]
            .push_back(each);
    }
    groups.erase(std::remove_if(groups.begin(), groups.end(), std::mem_fn(&Comparison::empty)), groups.end());
    return groups;
}

std::string heading_of(const Measurement& point) {
    return fmt::format("{} against {}", point.profile, point.source);
}

template <typename Writer>
void write_errors(Writer& json, const ErrorSummary& errors) {
    write_member(json, "median_error", errors.median);
    write_member(json, "p90_error", errors.ninetieth_percentile);
    write_member(json, "worst_error", errors.worst);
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
    std::map<std::string, std::size_t> widths;
    for (const ComparedPoint& each : comparison) {
        std::size_t& width = widths[heading_of(each.point)];
        width = std::max(width, each.point.test().size());
    }
    std::string table;
    std::string heading;
    for (const ComparedPoint& each : comparison) {
        const Measurement& point = each.point;
        const std::size_t width = widths.at(heading_of(point));
        if (std::string own = heading_of(point); own != heading) {
            heading = std::move(own);
            table += fmt::format("{}\n  {:<{}} {:>8} {:>10} {:>10} {:<5} {:>7}\n",
                                 (table.empty() ? "" : "\n") + heading, "test", width, "bytes", "measured",
                                 "simulated", "unit", "error");
        }
        const int decimals = point.value < 0.5 ? 4 : 2;
        table += fmt::format("  {:<{}} {:>8} {:>10.{}f} {:>10.{}f} {:<5} {:>+6.1f}%  {}\n", point.test(),
                             width, point.bytes, point.value, decimals, each.simulated, decimals,
                             unit_of(point.metric), 100 * each.error(), role_name(each.fitted));
    }
    table += '\n';
    for (const Comparison& group : groups_of(comparison)) {
        const ErrorSummary errors = summarise(group);
        table += fmt::format(
            "{} {} point{}{}{}: median error {:.1f}%, nine in ten within {:.1f}%, worst {:.1f}%\n",
            group.size(), role_name(group.front().fitted), group.size() == 1 ? "" : "s",
            group.front().point.is_load() ? " under load" : "",
            group.front().point.is_mlx5() ? " of mlx5" : "", 100 * errors.median,
            100 * errors.ninetieth_percentile, 100 * errors.worst);
    }
    return table;
}

std::string to_json(const Comparison& comparison, const ErrorSummary& overall) {
    JsonDocument document;
    auto& json = document.writer;
    json.SetMaxDecimalPlaces(7);
    json.StartObject();
    write_member(json, "format", comparison_format);
    write_errors(json, overall);
    json.Key("groups");
    json.StartArray();
    for (const Comparison& group : groups_of(comparison)) {
        json.StartObject();
        write_member(json, "kind", group.front().point.is_load() ? load_tool : std::string_view("perftest"));
        write_member(json, "family", std::string_view(group.front().point.is_mlx5() ? "mlx5" : "mlx4"));
        write_member(json, "fitted", group.front().fitted);
        write_member(json, "count", static_cast<std::int64_t>(group.size()));
        write_errors(json, summarise(group));
        json.EndObject();
    }
    json.EndArray();
    json.Key("points");
    json.StartArray();
    for (const ComparedPoint& each : comparison) {
        const Measurement& point = each.point;
        json.StartObject();
        write_member(json, "source", point.source);
        write_member(json, "profile", point.profile);
        write_member(json, "tool", point.tool);
        write_member(json, "command", shell_line(measuring_command(point)));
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
