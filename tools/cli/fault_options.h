// --fault and --seed.
#pragma once

#include <ctime>

#include "hcasim/fault_plan.h"
#include "tools/cli/arguments.h"

namespace hcasim::cli {

FaultPlan fault_plan(const Arguments& arguments, int nodes);

// A line for a shell that repeats the run, with `seed` spelt out.
std::string repeating_command(const Arguments& arguments, std::uint64_t seed, std::time_t date);

}  // namespace hcasim::cli
