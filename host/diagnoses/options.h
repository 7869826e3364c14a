// How a run is tried and judged.
#pragma once

#include <optional>
#include <string>

#include "hcasim/fault_plan.h"

namespace hcasim::host {

// Of a run that hangs or reaches its time limit, as timeout has it.
inline constexpr int exit_stuck = 124;

struct OversightOptions {
    FaultPlan faults;
    bool strict = false;
    bool quiet = false;
    bool verbose = false;
    bool looks_for_hangs = true;
    std::optional<Time> time_limit;
    std::string repeating_command;
};

}  // namespace hcasim::host
