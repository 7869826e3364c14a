#include "tools/calibrate/plot.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "tools/common/chart.h"

namespace hcasim::calibrate {
namespace {

std::string panel_of(const Measurement& point) {
    return point.profile + " " + point.test();
}

Chart chart_of(const Measurement& first, const Comparison& measured, const Comparison& sweeps) {
    ChartSeries line{"simulated", {}, ChartSeries::Style::line};
    ChartSeries fitted{"measured, and fitted to", {}, ChartSeries::Style::dots};
    ChartSeries predicted{"measured, and predicted", {}, ChartSeries::Style::hollow_dots};
    for (const ComparedPoint& each : sweeps) {
        if (panel_of(each.point) == panel_of(first)) {
            line.points.push_back({std::to_string(each.point.bytes), fmt::format("{}", each.simulated), ""});
        }
    }
    for (const ComparedPoint& each : measured) {
        if (panel_of(each.point) == panel_of(first)) {
            (each.fitted ? fitted : predicted)
                .points.push_back({std::to_string(each.point.bytes), fmt::format("{}", each.point.value),
                                   fmt::format("{} B: {:+.1f}%", each.point.bytes, 100 * each.error())});
        }
    }
    return {fmt::format("{}, in {}", first.test(), unit_of(first.metric)),
            "bytes, on " + first.profile,
            {line, fitted, predicted}};
}

// An atomic has one size, and so no curve. Nor has a flow of `load`, which may be refused at another.
bool has_curve(const Measurement& point) {
    return !point.is_load() && point.tool.find("atomic") == std::string::npos;
}

}  // namespace

Measurements sweep_sizes(const Measurements& points) {
    std::map<std::string, std::set<std::int64_t>> sizes;
    for (const Measurement& point : points) {
        std::set<std::int64_t>& own = sizes[panel_of(point)];
        own.insert(point.bytes);
        // A datagram has to fit in the MTU.
        const bool datagram = point.test().find("-c UD") != std::string::npos;
        for (std::int64_t bytes = 2; bytes <= (datagram ? point.bytes : 1 << 20); bytes *= 2) {
            own.insert(bytes);
        }
    }
    Measurements sweeps;
    for (const Measurement& point : points) {
        std::set<std::int64_t>& own = sizes[panel_of(point)];
        for (auto size = own.begin(); has_curve(point) && size != own.end(); size = own.erase(size)) {
            sweeps.emplace_back(point).bytes = *size;
        }
    }
    return sweeps;
}

std::string to_svg(const Comparison& measured, const Comparison& sweeps) {
    std::set<std::string> drawn;
    std::vector<Chart> charts;
    for (const ComparedPoint& each : measured) {
        if (has_curve(each.point) && drawn.insert(panel_of(each.point)).second) {
            charts.push_back(chart_of(each.point, measured, sweeps));
        }
    }
    return draw_charts(charts);
}

}  // namespace hcasim::calibrate
