// A CSV file with one measurement a row, also as a spreadsheet saves it.
#include <algorithm>
#include <boost/tokenizer.hpp>
#include <cmath>
#include <sstream>

#include "hcasim/error.h"
#include "model/config/text.h"
#include "model/config/units.h"
#include "tools/calibrate/readers.h"

namespace hcasim::calibrate {
namespace {

using Row = std::map<std::string, std::string>;

constexpr std::size_t longest_source = 200;

struct TableHeading {
    std::size_t line = 0;
    char separator = ',';
    config::Names columns;
};

config::Names cells_of(const std::string& line, char separator) {
    using Separator = boost::escaped_list_separator<char>;
    config::Names cells;
    for (const std::string& cell : boost::tokenizer<Separator>(line, Separator("", {separator}, "\""))) {
        cells.emplace_back(config::trim(cell));
    }
    return cells;
}

std::optional<TableHeading> find_heading(const std::vector<std::string>& lines) {
    constexpr std::size_t most_title_lines = 20;
    for (std::size_t line = 0; line < std::min(lines.size(), most_title_lines); ++line) {
        for (const char separator : {',', ';', '\t', '|'}) {
            const config::Names columns = cells_of(config::lowercase(lines[line]), separator);
            if (columns.size() > 1 && std::count(columns.begin(), columns.end(), "tool") == 1) {
                return TableHeading{line, separator, columns};
            }
        }
    }
    return std::nullopt;
}

void check_columns(const config::Names& columns) {
    const config::Names known = {"tool",    "bytes",   "value",   "unit",     "metric",    "mtu",   "source",
                                 "profile", "remarks", "options", "topology", "transport", "device"};
    for (const std::string& column : columns) {
        if (!column.empty() && std::count(known.begin(), known.end(), column) == 0) {
            throw config::Error(config::unknown_name("column", column, known));
        }
    }
    for (const char* needed : {"bytes", "value", "unit"}) {
        if (std::count(columns.begin(), columns.end(), needed) != 1) {
            throw config::Error(std::string("the table needs one column named ") + needed);
        }
    }
}

std::int64_t read_size(const Row& row, const std::string& column, std::int64_t lowest, std::int64_t highest) {
    const std::string& text = row.at(column);
    const double size =
        to_number(text) ? to_number(text).value_or(0) : static_cast<double>(config::parse_bytes(text));
    if (size < static_cast<double>(lowest) || size > static_cast<double>(highest) ||
        size != std::floor(size)) {
        throw config::Error(column + ": " + config::quote(text) + " is not a whole number from " +
                            std::to_string(lowest) + " to " + std::to_string(highest));
    }
    return static_cast<std::int64_t>(size);
}

Metric read_load_metric(const std::string& name) {
    for (const Metric metric : {Metric::rate, Metric::latency, Metric::event_cost}) {
        if (name == name_of(metric)) {
            return metric;
        }
    }
    throw config::Error("the metric of load is rate, latency or event_cost, not " + config::quote(name));
}

// What the words mean is for `load` to judge. It gets them as one argument, so none can be an option.
void read_flow(const std::string& flow, Measurement& point) {
    std::istringstream words(config::lowercase(flow));
    for (std::string word; words >> word;) {
        if (!point.is_load()) {
            throw config::Error("only a row of load may have options");
        }
        point.options[word];
    }
}

void read_transport(const std::string& transport, Measurement& point) {
    if (!transport.empty() && point.is_load()) {
        throw config::Error("load has its transport among its options");
    }
    if (transport == "uc" || transport == "ud") {
        point.options["-c"] = transport == "uc" ? "UC" : "UD";
    } else if (!transport.empty() && transport != "rc") {
        throw config::Error(config::unknown_name("transport", transport, {"rc", "uc", "ud"}));
    }
}

Metric read_metric(const std::string& name, const std::string& tool) {
    if (tool == load_tool) {
        return read_load_metric(name);
    }
    if (measures_latency(tool) && (name.empty() || name == "t_typical" || name == "t_avg")) {
        return name == "t_avg" ? Metric::t_avg : Metric::t_typical;
    }
    if (!measures_latency(tool) && (name.empty() || name == "bw_avg" || name == "msg_rate")) {
        return Metric::bw_avg;
    }
    throw config::Error("the metric of " + tool + " is " +
                        (measures_latency(tool) ? "t_typical or t_avg" : "bw_avg or msg_rate") + ", not " +
                        config::quote(name));
}

Measurement read_point(Row row, char separator) {
    Measurement point;
    point.tool = config::lowercase(row["tool"]);
    if (point.tool.empty()) {
        throw config::Error("the row names no tool");
    }
    config::Names tools = perftest_tools();
    tools.emplace_back(load_tool);
    if (std::count(tools.begin(), tools.end(), point.tool) == 0) {
        throw config::Error(config::unknown_name("tool", point.tool, tools));
    }
    read_flow(row["options"], point);
    point.topology = config::lowercase(row["topology"]);
    if (!point.topology.empty() && point.topology != "switch" && point.topology != "cable") {
        throw config::Error(config::unknown_name("topology", point.topology, {"switch", "cable"}));
    }
    point.bytes = read_size(row, "bytes", 1, largest_message);
    if (!row["mtu"].empty()) {
        if (point.is_load()) {
            throw config::Error("load always uses the port's MTU, so leave its mtu empty");
        }
        point.options["-m"] = std::to_string(read_size(row, "mtu", 256, 4096));
    }
    read_transport(config::lowercase(row["transport"]), point);
    point.metric = read_metric(config::lowercase(row["metric"]), point.tool);

    // Semicolons separate the cells in just those countries that write a decimal comma.
    std::string value = row["value"];
    if (separator == ';') {
        std::replace(value.begin(), value.end(), ',', '.');
    }
    const double number = to_number(value).value_or(0);
    if (number <= 0 || number > 1e15) {
        throw config::Error("value: " + config::quote(row["value"]) +
                            " is not a positive number like 3423.78");
    }
    point.value = number * scale_of(row["unit"], point.metric, point.bytes);
    point.source = config::excerpt(row["source"], longest_source);
    point.profile = row["profile"];
    point.device = config::excerpt(config::lowercase(row["device"]));
    return point;
}

}  // namespace

bool is_point_table(const std::vector<std::string>& lines) {
    return find_heading(lines).has_value();
}

Measurements read_point_table(const std::vector<std::string>& lines, const std::string& file) {
    const TableHeading heading = find_heading(lines).value_or(TableHeading{});
    Measurements points;
    std::size_t line = heading.line;
    try {
        check_columns(heading.columns);
        for (++line; line < lines.size(); ++line) {
            const config::Names cells = cells_of(lines[line], heading.separator);
            if (config::join(cells, "").empty() || cells.front().substr(0, 1) == "#" ||
                cells == heading.columns) {
                continue;
            }
            Row row = {{"bytes", ""}};
            for (std::size_t index = 0; index < cells.size(); ++index) {
                if (index < heading.columns.size()) {
                    row[heading.columns[index]] = cells[index];
                } else if (!cells[index].empty()) {
                    throw config::Error("the row has more cells than the heading");
                }
            }
            Measurement& point = points.emplace_back(read_point(row, heading.separator));
            point.source = point.source.empty() ? file : point.source;
        }
    } catch (const config::Error& error) {
        throw config::Error(file + ":" + std::to_string(line + 1) + ": " + error.what());
    }
    return points;
}

}  // namespace hcasim::calibrate
