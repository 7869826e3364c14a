#include "tools/common/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tools/common/quoting.h"
#include "tools/common/scale.h"

namespace hcasim {
namespace {

using Style = ChartSeries::Style;

struct Grid {
    std::size_t columns;
    double width;  // this and the next of one chart
    double height;
};

constexpr Grid for_one_chart{1, 720, 390};
constexpr Grid for_several_charts{3, 360, 250};
constexpr double left_margin = 70;
constexpr double right_margin = 30;
constexpr double top_margin = 36;
constexpr double bottom_margin = 50;
constexpr double legend_step = 18;
constexpr double letter_width = 7;
// Okabe and Ito's colours, which colour-blind readers can tell apart.
constexpr std::array<const char*, 7> colours = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                "#e69f00", "#56b4e9", "#000"};
constexpr const char* chart_style =
    "<style>text{font:12px sans-serif;fill:#222;stroke:none}.name{font-weight:bold}.end{text-anchor:end}"
    ".middle{text-anchor:middle}.grid{stroke:#ddd}.series{fill:none;stroke:currentColor;stroke-width:2}"
    "circle{fill:currentColor;stroke-width:1.5;stroke-dasharray:none}.hollow circle{fill:#fff}</style>\n";

bool has_line(Style style) {
    return style == Style::dotted_line || style == Style::line;
}

class Legend {
public:
    // Wraps `shapes` in the colour of `series`, which gets an entry if its name is new.
    std::string paint(const ChartSeries& series, const std::string& shapes) {
        const std::size_t number = std::find(names_.begin(), names_.end(), series.name) - names_.begin();
        const auto painted = [&](const std::string& inside) {
            return fmt::format("<g class='series{}' color='{}' stroke-dasharray='8 {}'>{}</g>\n",
                               series.style == Style::hollow_dots ? " hollow" : "",
                               colours[number % colours.size()], 3 * (number / colours.size()), inside);
        };
        if (number == names_.size()) {
            names_.push_back(series.name);
            const char* sample = has_line(series.style) ? "<path d='M0 0h24'/>" : "<circle cx='12' r='3'/>";
            entries_ += series.name.empty()
                            ? ""
                            : painted(fmt::format(
                                  "<g transform='translate({} {})'>{}<text x='32' y='4'>{}</text></g>",
                                  left_margin, height() - legend_step / 2, sample, xml_text(series.name)));
        }
        return painted(shapes);
    }

    double height() const { return legend_step * static_cast<double>(names_.size()); }
    const std::string& entries() const { return entries_; }

private:
    Words names_;
    std::string entries_;
};

using ChartSide = std::string ChartPoint::*;

Words values_in(const Chart& chart, ChartSide side) {
    Words values;
    for (const ChartSeries& series : chart.series) {
        for (const ChartPoint& point : series.points) {
            values.push_back(point.*side);
        }
    }
    return values;
}

class Panel {
public:
    Panel(const Chart& chart, const Grid& grid)
        : chart_(chart),
          right_(grid.width - right_margin),
          bottom_(grid.height - bottom_margin),
          xs_(scale_of_settings(values_in(chart, &ChartPoint::x))),
          ys_(scale_of_figures(values_in(chart, &ChartPoint::y))) {}

    std::string draw(Legend& legend) const {
        std::string svg = fmt::format(
            "<text class='name' x='{}' y='22'>{}</text><text class='name end' x='{}' y='{}' "
            "dy='36'>{}</text>\n",
            left_margin, xml_text(chart_.title), right_, bottom_, xml_text(chart_.x_name));
        svg += draw_ticks();
        for (const ChartSeries& series : chart_.series) {
            svg += series.points.empty() ? "" : legend.paint(series, draw_shapes(series));
        }
        return svg;
    }

private:
    double across(double place) const { return left_margin + place * (right_ - left_margin); }
    double upwards(double place) const { return bottom_ + place * (top_margin - bottom_); }

    std::string draw_ticks() const {
        std::string svg;
        double free_from = -right_;
        for (const auto& [place, label] : xs_.ticks) {
            const double half_width = letter_width * static_cast<double>(label.size() + 1) / 2;
            if (across(place) - half_width >= free_from) {
                free_from = across(place) + half_width;
                svg += fmt::format(
                    "<path class='grid' d='M{0:.1f} {1}V{2}'/><text class='middle' x='{0:.1f}' y='{2}' "
                    "dy='16'>{3}</text>\n",
                    across(place), top_margin, bottom_, xml_text(label));
            }
        }
        for (const auto& [place, label] : ys_.ticks) {
            svg += fmt::format(
                "<path class='grid' d='M{0} {1:.1f}H{2}'/><text class='end' x='{0}' y='{1:.1f}' dx='-8' "
                "dy='4'>{3}</text>\n",
                left_margin, upwards(place), right_, label);
        }
        return svg;
    }

    std::string draw_shapes(ChartSeries series) const {
        std::stable_sort(series.points.begin(), series.points.end(),
                         [&](const ChartPoint& one, const ChartPoint& other) {
                             return xs_.places.at(one.x) < xs_.places.at(other.x);
                         });
        std::string corners;
        std::string dots;
        for (const ChartPoint& point : series.points) {
            const double x = across(xs_.places.at(point.x));
            const double y = upwards(ys_.places.at(point.y));
            corners += fmt::format("{:.1f},{:.1f} ", x, y);
            dots += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='3'><title>{}</title></circle>\n", x, y,
                                xml_text(point.remark));
        }
        return (has_line(series.style) ? "<polyline points='" + corners + "'/>\n" : "") +
               (series.style != Style::line ? dots : "");
    }

    const Chart& chart_;
    double right_;
    double bottom_;
    Scale xs_;
    Scale ys_;
};

}  // namespace

std::string draw_charts(const std::vector<Chart>& charts) {
    const Grid& grid = charts.size() > 1 ? for_several_charts : for_one_chart;
    Legend legend;
    std::string panels;
    double legend_top = 0;
    for (std::size_t index = 0; index < charts.size(); ++index) {
        const std::size_t row = index / grid.columns;
        const double top = grid.height * static_cast<double>(row);
        panels += fmt::format("<g transform='translate({} {})'>\n{}</g>\n",
                              grid.width * static_cast<double>(index % grid.columns), top,
                              Panel(charts[index], grid).draw(legend));
        legend_top = top + grid.height;
    }
    return fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}'>\n{2}"
        "<rect width='{0}' height='{1}' fill='#fff'/>\n{3}<g transform='translate(0 "
        "{4})'>\n{5}</g>\n</svg>\n",
        grid.width * static_cast<double>(grid.columns), legend_top + legend.height() + legend_step / 2,
        chart_style, panels, legend_top, legend.entries());
}

}  // namespace hcasim
