// Reads measurements from what people have saved. Mistakes throw config::Error, with file, line and cause.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/calibrate/measurement.h"

namespace hcasim::calibrate {

struct Reading {
    Measurements points;
    std::vector<std::string> remarks;  // about what was left out, or may mislead
};

// Any number of runs of any version of perftest, with anything in between.
Reading read_perftest_output(const std::vector<std::string>& lines, const std::string& file);

// A table like published.csv.
bool is_point_table(const std::vector<std::string>& lines);
Measurements read_point_table(const std::vector<std::string>& lines, const std::string& file);

// Each file may be of either kind, and must hold a point. Repeats on one adapter are merged.
Reading read_measurements(const std::vector<std::string>& paths);

// The perftest points to which the built-in profiles are fitted, the points under load to which they are
// fitted too, those that no fit has seen, and those to which the profiles of mlx5 are fitted.
enum class Published : std::uint8_t { perftest, load, unfitted, mlx5 };
Measurements published_measurements(Published which);

}  // namespace hcasim::calibrate
