// Finds the subcommand that a command line names, and runs it.
#pragma once

#include "tools/cli/arguments.h"

namespace hcasim::cli {

// Returns the exit status. Every failure has been explained on stderr by then.
int dispatch(const Words& command_line);

}  // namespace hcasim::cli
