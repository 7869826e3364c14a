// Finds the model's value for a measurement, by running the real perftest binary, or `load`, under hcasim.
#pragma once

#include <map>
#include <string>

#include "hcasim/profile.h"
#include "tools/calibrate/measurement.h"
#include "tools/common/words.h"

namespace hcasim::calibrate {

// The command that repeats a measurement. As the model has no noise, a few iterations stand for
// many.
Words measuring_command(const Measurement& point);

class Simulator {
public:
    // `hcasim` is the path of that program.
    explicit Simulator(std::string hcasim) : hcasim_(std::move(hcasim)) {}

    // A value for each point. Throws std::runtime_error, with the program's output, if a run fails.
    Values simulate(const config::Profile& profile, const Measurements& points);

    std::size_t runs() const { return results_.size(); }

private:
    std::string hcasim_;
    std::map<Words, double> results_;
};

}  // namespace hcasim::calibrate
