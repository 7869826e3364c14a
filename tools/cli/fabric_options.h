// The options that all subcommands which start a fabric share.
#pragma once

#include <string>
#include <vector>

#include "hcasim/profile.h"
#include "host/launch/run.h"
#include "tools/cli/arguments.h"

namespace hcasim::cli {

std::vector<Option> fabric_options();

// The profile `name`, with each --set applied in turn.
config::Profile chosen_profile(const std::string& name, const Arguments& arguments);

// A plan that lacks only its commands. It touches no file, so a refused command line destroys nothing.
host::RunPlan fabric_plan(const Arguments& arguments, const config::Profile& profile, int usual_nodes);
// The same, with the profile that the arguments choose.
host::RunPlan fabric_plan(const Arguments& arguments, int usual_nodes = 2);

}  // namespace hcasim::cli
