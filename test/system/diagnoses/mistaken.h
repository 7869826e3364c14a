#pragma once

#include "test/system/programs/common.h"

namespace hcasim::test {

inline Outcome run_mistaken(const std::string& name, const Command& options = {}) {
    return run_hcasim(Command{"pair"} + options + Command{"--", MISTAKEN, name});
}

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
