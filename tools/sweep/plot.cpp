#include "tools/sweep/plot.h"

#include <algorithm>
#include <map>

#include "hcasim/error.h"
#include "model/config/text.h"
#include "tools/common/chart.h"

namespace hcasim::sweep {
namespace {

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

std::vector<ChartSeries> gather_series(const Table& table, std::size_t x, std::size_t y) {
    std::vector<std::size_t> other_axes;
    for (std::size_t column = 0; column < table.axes; ++column) {
        if (column != x && column_varies(table, column)) {
            other_axes.push_back(column);
        }
    }
    std::vector<ChartSeries> all;
    std::map<std::string, std::size_t> indices;
    for (const Words& row : table.rows) {
        Words settings;
        for (const std::size_t column : other_axes) {
            settings.push_back(table.columns[column] + "=" + row[column]);
        }
        if (row[table.axes] == "0" && !row[y].empty() && (x < table.axes || !row[x].empty())) {
            const auto [entry, is_new] = indices.emplace(config::join(settings, ", "), all.size());
            (is_new ? all.emplace_back(ChartSeries{entry->first}) : all[entry->second])
                .points.push_back({row[x], row[y], row[x] + ": " + row[y]});
        }
    }
    return all;
}

}  // namespace

std::string plot_table(const Table& table, const std::string& x_column, const std::string& y_column) {
    const std::size_t x = x_column.empty() ? default_x(table) : column_named(table, x_column);
    const std::size_t y = y_column.empty() ? default_y(table) : column_named(table, y_column);
    const std::vector<ChartSeries> all = gather_series(table, x, y);
    if (all.empty() || y <= table.axes) {
        throw config::Error("there is nothing to plot: no successful run printed " + table.columns[y]);
    }
    return draw_charts({{table.columns[y], table.columns[x], all}});
}

}  // namespace hcasim::sweep
