#include "tools/sweep/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "hcasim/error.h"
#include "model/config/text.h"
#include "tools/common/quoting.h"
#include "tools/sweep/scale.h"

namespace hcasim::sweep {
namespace {

constexpr int chart_width = 720;
constexpr double chart_left = 70;
constexpr double chart_right = 680;
constexpr double chart_top = 36;
constexpr double chart_bottom = 340;
constexpr double legend_top = 400;
constexpr double legend_step = 18;
constexpr double letter_width = 7;
// Okabe and Ito's colours, which colour-blind readers can tell apart.
constexpr std::array<const char*, 7> line_colours = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                     "#e69f00", "#56b4e9", "#000"};

struct Series {
    std::string name;
    std::vector<std::pair<std::string, std::string>> points;
};

std::size_t column_named(const Table& table, const std::string& name) {
    const auto found = std::find(table.columns.begin(), table.columns.end(), name);
    if (found == table.columns.end()) {
        throw config::Error("there is no column '" + name + "' to plot, only " +
                            config::join(table.columns, ", "));
    }
    return found - table.columns.begin();
}

bool column_varies(const Table& table, std::size_t column) {
    return std::any_of(table.rows.begin(), table.rows.end(),
                       [&](const Words& row) { return row[column] != table.rows.front()[column]; });
}

// The message size if one run gave several rows, and otherwise the first axis that varies.
std::size_t default_x(const Table& table) {
    const auto is_same_run = [&](const Words& left, const Words& right) {
        return std::equal(left.begin(), left.begin() + static_cast<std::ptrdiff_t>(table.axes),
                          right.begin());
    };
    if (std::adjacent_find(table.rows.begin(), table.rows.end(), is_same_run) != table.rows.end()) {
        return column_named(table, "bytes");
    }
    for (std::size_t column = 0; column < table.axes; ++column) {
        if (column_varies(table, column)) {
            return column;
        }
    }
    return 0;
}

std::size_t default_y(const Table& table) {
    for (std::size_t column = table.axes + 1; column < table.columns.size(); ++column) {
        if (table.columns[column] != "bytes" && table.columns[column] != "printed_bytes") {
            return column;
        }
    }
    throw config::Error("there is nothing to plot: no run printed a figure");
}

std::vector<Series> gather_series(const Table& table, std::size_t x, std::size_t y) {
    std::vector<std::size_t> other_axes;
    for (std::size_t column = 0; column < table.axes; ++column) {
        if (column != x && column_varies(table, column)) {
            other_axes.push_back(column);
        }
    }
    std::vector<Series> all;
    std::map<std::string, std::size_t> indices;
    for (const Words& row : table.rows) {
        Words settings;
        for (const std::size_t column : other_axes) {
            settings.push_back(table.columns[column] + "=" + row[column]);
        }
        if (row[table.axes] == "0" && !row[y].empty() && (x < table.axes || !row[x].empty())) {
            const auto [entry, is_new] = indices.emplace(config::join(settings, ", "), all.size());
            (is_new ? all.emplace_back(Series{entry->first, {}}) : all[entry->second])
                .points.emplace_back(row[x], row[y]);
        }
    }
    return all;
}

double across(double place) {
    return chart_left + place * (chart_right - chart_left);
}

double upwards(double place) {
    return chart_bottom + place * (chart_top - chart_bottom);
}

std::string draw_grid(const Scale& xs, const Scale& ys) {
    std::string svg;
    double free_from = -chart_width;
    for (const auto& [place, label] : xs.ticks) {
        const double half_width = letter_width * static_cast<double>(label.size() + 1) / 2;
        if (across(place) - half_width >= free_from) {
            free_from = across(place) + half_width;
            svg += fmt::format(
                "<path class='grid' d='M{0:.1f} {1}V{2}'/><text class='middle' x='{0:.1f}' y='{2}' "
                "dy='16'>{3}</text>\n",
                across(place), chart_top, chart_bottom, xml_text(label));
        }
    }
    for (const auto& [place, label] : ys.ticks) {
        svg += fmt::format(
            "<path class='grid' d='M{0} {1:.1f}H{2}'/><text class='end' x='{0}' y='{1:.1f}' dx='-8' "
            "dy='4'>{3}</text>\n",
            chart_left, upwards(place), chart_right, label);
    }
    return svg;
}

std::string draw_series(Series series, std::size_t number, const Scale& xs, const Scale& ys) {
    std::stable_sort(series.points.begin(), series.points.end(), [&](const auto& left, const auto& right) {
        return xs.places.at(left.first) < xs.places.at(right.first);
    });
    std::string corners;
    std::string marks;
    for (const auto& [x, y] : series.points) {
        const double left = across(xs.places.at(x));
        const double top = upwards(ys.places.at(y));
        corners += fmt::format("{:.1f},{:.1f} ", left, top);
        marks += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='3'><title>{}: {}</title></circle>\n", left,
                             top, xml_text(x), y);
    }
    if (!series.name.empty()) {
        marks += fmt::format("<path d='M{0} {1}h24'/><text x='{0}' y='{1}' dx='32' dy='4'>{2}</text>\n",
                             chart_left, legend_top + legend_step * static_cast<double>(number),
                             xml_text(series.name));
    }
    return fmt::format(
        "<g class='series' color='{}' stroke-dasharray='8 {}'><polyline points='{}'/>\n{}</g>\n",
        line_colours[number % line_colours.size()], 3 * (number / line_colours.size()), corners, marks);
}

}  // namespace

std::string draw_chart(const Table& table, const std::string& x_column, const std::string& y_column) {
    const std::size_t x = x_column.empty() ? default_x(table) : column_named(table, x_column);
    const std::size_t y = y_column.empty() ? default_y(table) : column_named(table, y_column);
    const std::vector<Series> all = gather_series(table, x, y);
    if (all.empty() || y <= table.axes) {
        throw config::Error("there is nothing to plot: no successful run printed " + table.columns[y]);
    }
    Words x_values;
    Words y_values;
    for (const Series& series : all) {
        for (const auto& [setting, figure] : series.points) {
            x_values.push_back(setting);
            y_values.push_back(figure);
        }
    }
    const Scale xs = scale_of_settings(x_values);
    const Scale ys = scale_of_figures(y_values);
    std::string body = draw_grid(xs, ys);
    for (std::size_t number = 0; number < all.size(); ++number) {
        body += draw_series(all[number], number, xs, ys);
    }
    return fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}'>\n"
        "<style>text{{font:12px "
        "sans-serif;fill:#222;stroke:none}}.name{{font-weight:bold}}.end{{text-anchor:end}}"
        ".middle{{text-anchor:middle}}.grid{{stroke:#ddd}}.series{{fill:none;stroke:currentColor;stroke-"
        "width:2}}"
        "circle{{fill:currentColor;stroke:none}}</style>\n<rect width='{0}' height='{1}' fill='#fff'/>\n"
        "<text class='name' x='{2}' y='22'>{3}</text><text class='name end' x='{4}' y='{5}' "
        "dy='36'>{6}</text>\n{7}</svg>\n",
        chart_width, legend_top + legend_step * static_cast<double>(all.size()), chart_left,
        xml_text(table.columns[y]), chart_right, chart_bottom, xml_text(table.columns[x]), body);
}

}  // namespace hcasim::sweep
