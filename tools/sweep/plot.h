// Draws one column of a table against another, with a line for each combination of the other axes.
#pragma once

#include "tools/sweep/table.h"

namespace hcasim::sweep {

// Returns an SVG picture. A column that is not named is chosen. Throws config::Error.
std::string plot_table(const Table& table, const std::string& x_column, const std::string& y_column);

}  // namespace hcasim::sweep
