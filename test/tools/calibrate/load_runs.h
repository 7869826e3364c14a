// Runs `load`, as a user would, and reads what it prints.
#pragma once

#include <stdexcept>
#include <string>

#include "test/support/guest.h"

namespace hcasim::test {

// On four other hosts, of which a flow may use fewer.
inline Outcome run_load(const Command& arguments, const Command& options = {}) {
    return run_hcasim(
        Command{"run", "--profile", "cx3-fdr", "--nodes", "5"} + options +
        Command{"--", LOAD, "--rsh", "hcasim rsh", "--scale", "0.4", "node1", "node2", "node3", "node4"} +
        arguments);
}

inline double flow_figure(const std::string& flow, const Command& options = {}) {
    const Outcome outcome = run_load({"--point", flow}, options);
    if (outcome.status != 0 || !outcome.err.empty()) {
        throw std::runtime_error(flow + " failed:\n" + outcome.out + outcome.err);
    }
    const std::string without_unit = outcome.out.substr(0, outcome.out.rfind(','));
    return std::stod(without_unit.substr(without_unit.rfind(',') + 1));
}

}  // namespace hcasim::test
