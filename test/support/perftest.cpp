#include "test/support/perftest.h"

#include <sstream>
#include <stdexcept>

namespace hcasim::test {
namespace {

// Spaces stand both between headings and inside them. A heading starts with "#" or ends with its unit.
std::vector<std::string> column_names(const std::string& line) {
    std::vector<std::string> names;
    std::istringstream words(line);
    bool continues = false;
    for (std::string word; words >> word;) {
        const bool numbered = word.front() == '#';
        const std::string name = word.substr(0, word.find('[')).substr(numbered ? 1 : 0);
        if (continues) {
            names.back() += " " + name;
        } else {
            names.push_back(name);
        }
        continues = !numbered && word.back() != ']';
    }
    return names;
}

// Empty unless the line has a number for each column.
PerftestRow read_row(const std::string& line, const std::vector<std::string>& columns) {
    PerftestRow row;
    std::istringstream numbers(line);
    for (const std::string& column : columns) {
        if (!(numbers >> row[column])) {
            return {};
        }
    }
    return row;
}

}  // namespace

std::vector<PerftestRow> perftest_rows(const std::string& output) {
    std::vector<PerftestRow> rows;
    std::vector<std::string> columns;
    std::istringstream lines(output);
    for (std::string line; std::getline(lines, line);) {
        if (line.find("#bytes") != std::string::npos) {
            columns = column_names(line);
        } else if (PerftestRow row = read_row(line, columns); !row.empty()) {
            rows.push_back(std::move(row));
        }
    }
    return rows;
}

PerftestRow perftest_row(const std::string& output) {
    const std::vector<PerftestRow> rows = perftest_rows(output);
    if (rows.size() != 1) {
        throw std::runtime_error("expected one result row, and found " + std::to_string(rows.size()) +
                                 " in:\n" + output);
    }
    return rows.front();
}

}  // namespace hcasim::test
