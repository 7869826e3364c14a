// The model beside the measurements, as a table or as JSON.
#pragma once

#include <string>
#include <vector>

#include "tools/calibrate/measurement.h"

namespace hcasim::calibrate {

struct ComparedPoint {
    Measurement point;  // its profile is the one that was simulated
    double simulated = 0;
    bool fitted = false;  // whether the profile was fitted to it, rather than predicting it

    double error() const { return point.error_of(simulated); }
};

using Comparison = std::vector<ComparedPoint>;

// Of the errors' magnitudes, as shares.
struct ErrorSummary {
    double median = 0;
    double ninetieth_percentile = 0;
    double worst = 0;
};

// Needs a point.
ErrorSummary summarise(const Comparison& comparison);

std::string to_table(const Comparison& comparison);
// `overall` is for the top level.
std::string to_json(const Comparison& comparison, const ErrorSummary& overall);

}  // namespace hcasim::calibrate
