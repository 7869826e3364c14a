// Finds the numbers in what a run printed.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace hcasim::sweep {

using Figures = std::vector<std::pair<std::string, double>>;

// A row for each row of perftest's tables, and at least one. Every row also has the figures of lines such as
// "name 12", "name: 12" and "name=12". Throws config::Error if a table is damaged.
std::vector<Figures> read_figures(const std::string& output);

}  // namespace hcasim::sweep
