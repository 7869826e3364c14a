// Runs a guest program inside hcasim, and reads the "name value" lines that it prints.
#pragma once

#include <cstdint>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>

#include "test/support/process.h"

namespace hcasim::test {

using Figures = std::map<std::string, std::int64_t>;

// Throws, showing all that the run printed, unless it succeeded.
inline Figures figures_of(const Outcome& outcome) {
    if (outcome.status != 0) {
        std::ostringstream text;
        text << outcome;
        throw std::runtime_error(text.str());
    }
    Figures figures;
    std::istringstream lines(outcome.out);
    std::string name;
    for (std::int64_t value = 0; lines >> name >> value;) {
        figures[name] = value;
    }
    return figures;
}

inline Command operator+(Command left, const Command& right) {
    left.insert(left.end(), right.begin(), right.end());
    return left;
}

}  // namespace hcasim::test
