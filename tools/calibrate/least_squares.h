// MINPACK's Levenberg-Marquardt method, for functions that are costly and may throw.
#pragma once

#include <functional>
#include <vector>

#include "tools/calibrate/measurement.h"

namespace hcasim::calibrate {

struct LeastSquares {
    std::function<Values(const Values& position)> residuals;
    std::function<std::vector<Values>(const Values& position)> jacobian;  // a column for each variable
    std::size_t variables = 0;
    std::size_t residual_count = 0;  // no fewer than the variables
    int most_evaluations = 0;

    // Starts at zero, with a step of about 1, and returns the best position found.
    Values minimise() const;
};

}  // namespace hcasim::calibrate
