#pragma once

#include <sstream>
#include <string>
#include <vector>

#include "test/support/process.h"

namespace hcasim::test {

// Of the diagnoses that a run printed, in order.
inline std::vector<std::string> causes_in(const Outcome& outcome) {
    const std::string opening = "hcasim: [";
    std::vector<std::string> causes;
    std::istringstream lines(outcome.err);
    for (std::string line; std::getline(lines, line);) {
        if (line.rfind(opening, 0) == 0) {
            causes.push_back(line.substr(opening.size(), line.find(']') - opening.size()));
        }
    }
    return causes;
}

}  // namespace hcasim::test
