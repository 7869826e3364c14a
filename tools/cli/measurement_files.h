// The operands that validate and calibrate share.
#pragma once

#include <iostream>

#include "tools/calibrate/readers.h"
#include "tools/calibrate/saved_text.h"
#include "tools/cli/arguments.h"
#include "tools/cli/file_claims.h"

namespace hcasim::cli {

inline void claim_measurement_files(FileClaims& claims, const Words& paths) {
    for (const std::string& path : paths) {
        claims.read(calibrate::path_of_saved_file(path), path + ", which holds the measurements");
    }
}

inline calibrate::Measurements read_measurement_files(const Words& paths) {
    calibrate::Reading reading = calibrate::read_measurements(paths);
    for (const std::string& remark : reading.remarks) {
        std::cerr << "hcasim: " << remark << '\n';
    }
    return std::move(reading.points);
}

}  // namespace hcasim::cli
