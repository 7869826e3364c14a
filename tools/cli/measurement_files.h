// The operands that validate and calibrate share.
#pragma once

#include <iostream>

#include "tools/calibrate/readers.h"
#include "tools/cli/arguments.h"

namespace hcasim::cli {

inline calibrate::Measurements read_measurement_files(const Words& paths) {
    calibrate::Reading reading = calibrate::read_measurements(paths);
    for (const std::string& remark : reading.remarks) {
        std::cerr << "hcasim: " << remark << '\n';
    }
    return std::move(reading.points);
}

}  // namespace hcasim::cli
