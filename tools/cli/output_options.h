// The options that ask for a trace or another record of a run, and those that limit it.
#pragma once

#include <vector>

#include "hcasim/profile.h"
#include "host/launch/run.h"
#include "tools/cli/arguments.h"
#include "tools/trace/recording.h"

namespace hcasim::cli {

std::vector<Option> output_options();

// Touches no file. Refuses outputs that would overwrite each other, or one of the `inputs`.
trace::RecordingPlan recording_plan(const Arguments& arguments, const Words& inputs = {});

// Gives `plan` a recorder, if any output is wanted.
void plan_outputs(host::RunPlan& plan, const config::Profile& profile, const Arguments& arguments);

}  // namespace hcasim::cli
