// The options that ask for a trace or another record of a run, and those that limit it.
#pragma once

#include <vector>

#include "hcasim/profile.h"
#include "host/launch/run.h"
#include "tools/cli/arguments.h"
#include "tools/cli/file_claims.h"
#include "tools/trace/recording.h"

namespace hcasim::cli {

std::vector<Option> output_options();

// The files that the command of a run names, which it may well read.
void claim_command_files(FileClaims& claims, const Arguments& arguments);
// The files of those options. `whose` names one run of a sweep, in messages.
void claim_recordings(FileClaims& claims, const Arguments& arguments, const std::string& whose = "");

trace::RecordingPlan recording_plan(const Arguments& arguments);

// Gives `plan` a recorder, if any output is wanted.
void plan_outputs(host::RunPlan& plan, const config::Profile& profile, const Arguments& arguments);

}  // namespace hcasim::cli
