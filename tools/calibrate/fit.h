// Turns knobs until the model matches measurements. It knows the model only by its answers.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tools/calibrate/knob.h"
#include "tools/calibrate/measurement.h"

namespace hcasim::calibrate {

struct Finding {
    Knob knob;
    std::string doubt;  // why the points do not determine it, and so it keeps its value; empty if they do
};

struct Fit {
    config::Profile profile;
    std::vector<Finding> findings;  // in the order of the knobs
};

struct FitTask {
    config::Profile start;
    std::vector<Knob> knobs;
    Measurements points;
    std::function<Values(const config::Profile&)> simulate;  // a value for each point
    std::function<void(const std::string&)> progress;
};

Fit fit(const FitTask& task);

// Marks at most `most` points that span the mechanisms of each sweep. The others would add time, and little
// else.
std::vector<bool> choose_points(const Measurements& points, std::size_t most);

}  // namespace hcasim::calibrate
