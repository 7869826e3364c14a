// Runs commands on all cores, and keeps what they print.
#pragma once

#include <string>
#include <vector>

#include "tools/common/words.h"

namespace hcasim::calibrate {

struct CommandResult {
    bool succeeded = false;
    std::string output;  // stdout and stderr
};

int usable_cores();

// The results are in the order of the commands. After a failure, no further command is started, so the first
// result that has not succeeded is one that ran.
std::vector<CommandResult> run_commands(const std::vector<Words>& commands);

}  // namespace hcasim::calibrate
