// The changes to the points that some knobs can make together, in the linear approximation.
#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "tools/calibrate/measurement.h"

namespace hcasim::calibrate {

inline double dot(const Values& left, const Values& right) {
    return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

inline double length(const Values& values) {
    return std::sqrt(dot(values, values));
}

class Span {
public:
    // The part of `change` that they cannot make.
    Values remainder(Values change) const {
        for (const Values& axis : axes_) {
            const double along = dot(axis, change);
            for (std::size_t index = 0; index < change.size(); ++index) {
                change[index] -= along * axis[index];
            }
        }
        return change;
    }

    // Its remainder must not be zero.
    void add(const Values& change) {
        Values axis = remainder(change);
        const double scale = length(axis);
        for (double& component : axis) {
            component /= scale;
        }
        axes_.push_back(axis);
    }

private:
    std::vector<Values> axes_;  // orthonormal
};

}  // namespace hcasim::calibrate
