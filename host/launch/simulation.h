#pragma once

#include "host/launch/launcher.h"

namespace hcasim::host {

// The simulator process: builds the fabric, runs the plan's programs on it, and returns the exit status.
// `directory` is for its files. Programs may still be alive when it returns or throws.
int simulate(const RunPlan& plan, const std::string& directory, const Inheritance& inheritance);

}  // namespace hcasim::host
