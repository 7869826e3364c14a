#pragma once

#include <vector>

#include "tools/cli/arguments.h"
#include "tools/cli/file_claims.h"
#include "tools/sweep/grid.h"

namespace hcasim::cli {

// What the runs of a sweep read and write, and the results that the sweep merges.
FileClaims claim_files_of_runs(const Arguments& arguments, const std::vector<sweep::Run>& runs);

}  // namespace hcasim::cli
