#include "tools/sweep/table.h"

#include <fmt/core.h>

#include <algorithm>

namespace hcasim::sweep {
namespace {

std::string csv_line(const Words& cells) {
    std::string line;
    for (const std::string& cell : cells) {
        const char* quote = cell.find_first_of(",\"\r\n") == std::string::npos ? "" : "\"";
        line += quote;
        for (const char letter : cell) {
            line.append(letter == '"' ? 2 : 1, letter);
        }
        line += std::string(quote) + ',';
    }
    line.back() = '\n';
    return line;
}

}  // namespace

Table::Table(const std::vector<Axis>& varied) : axes(varied.size()) {
    for (const Axis& axis : varied) {
        columns.push_back(axis.name);
    }
    columns.emplace_back("status");
}

void Table::add(const Run& run, const std::string& status, const Figures& figures) {
    Words& row = rows.emplace_back(run.values);
    row.push_back(status);
    row.resize(columns.size());
    for (const auto& [printed, value] : figures) {
        const auto index_of = [&](const std::string& name) -> std::size_t {
            return std::find(columns.begin(), columns.end(), name) - columns.begin();
        };
        const std::string name = index_of(printed) <= axes ? "printed_" + printed : printed;
        if (index_of(name) == columns.size()) {
            columns.push_back(name);
            for (Words& each : rows) {
                each.emplace_back();
            }
        }
        // Perftest's own figures have fewer digits than this, and the rate that follows from them needs no
        // more.
        row[index_of(name)] =
            name == "msg_rate_mpps" ? fmt::format("{:.6g}", value) : fmt::format("{:.15g}", value);
    }
}

std::string Table::csv() const {
    std::string text = csv_line(columns);
    for (const Words& row : rows) {
        text += csv_line(row);
    }
    return text;
}

}  // namespace hcasim::sweep
