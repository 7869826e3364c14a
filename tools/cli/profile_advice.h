// A large error often means only that the measurements are of another link than the profile's.
#pragma once

#include <map>
#include <string>

#include "tools/calibrate/comparison.h"
#include "tools/calibrate/simulator.h"

namespace hcasim::cli {

// A line for each source whose fastest point the profile's link cannot carry, or that a built-in profile
// meets far better. `profiles` has those of the comparison, by name.
Words advise_on_profiles(const calibrate::Comparison& comparison,
                         const std::map<std::string, config::Profile>& profiles,
                         calibrate::Simulator& simulator);

}  // namespace hcasim::cli
