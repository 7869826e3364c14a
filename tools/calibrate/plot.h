// Draws the model's sweeps as lines, and the measurements as dots.
#pragma once

#include <string>

#include "tools/calibrate/comparison.h"

namespace hcasim::calibrate {

// For each test among `points`, the sizes that its line passes through.
Measurements sweep_sizes(const Measurements& points);

// An SVG picture with a panel for each test. `sweeps` are the simulated sweep_sizes of the measured points.
std::string to_svg(const Comparison& measured, const Comparison& sweeps);

}  // namespace hcasim::calibrate
