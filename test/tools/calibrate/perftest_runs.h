// Runs perftest on two nodes, as a user would, and reads what it prints.
#pragma once

#include <stdexcept>
#include <string>

#include "test/support/perftest.h"
#include "test/support/process.h"

namespace hcasim::test {

inline std::string perftest_output(const Command& perftest, const Command& options = {}) {
    Command arguments = {"pair"};
    arguments.insert(arguments.end(), options.begin(), options.end());
    arguments.emplace_back("--");
    arguments.insert(arguments.end(), perftest.begin(), perftest.end());
    const Outcome outcome = run_hcasim(arguments);
    if (outcome.status != 0) {
        throw std::runtime_error(perftest.front() + " failed:\n" + outcome.out + outcome.err);
    }
    return outcome.out;
}

// In microseconds.
inline double typical_latency(Command perftest, const Command& options = {}) {
    perftest.insert(perftest.end(), {"-n", "15"});
    return perftest_row(perftest_output(perftest, options)).at("t_typical");
}

// In millions a second.
inline double message_rate(const Command& perftest, const Command& options = {}) {
    return perftest_row(perftest_output(perftest, options)).at("MsgRate");
}

}  // namespace hcasim::test
