// Reads the result tables that perftest prints.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace hcasim::test {

// A column has its heading's name, without "#" and unit: "bytes", "iterations", "t_typical", "t_stdev",
// "99% percentile", "BW average", "MsgRate". Values are in the printed unit.
using PerftestRow = std::map<std::string, double>;

std::vector<PerftestRow> perftest_rows(const std::string& output);

// Throws, showing the output, unless it has exactly one row.
PerftestRow perftest_row(const std::string& output);

}  // namespace hcasim::test
