// Runs that something else starts, such as GNU parallel or Slurm. Each leaves its result in a file.
#pragma once

#include <optional>

#include "tools/common/jobs.h"
#include "tools/sweep/grid.h"

namespace hcasim::sweep {

// Its name follows from the run's arguments, so the results of different sweeps cannot be mixed up.
std::string result_path(const std::string& directory, const Run& run);

// One line for a POSIX shell, which does the run and saves its result. Throws config::Error.
std::string batch_command(const std::string& program, const std::string& directory, const Run& run);

// The file appears whole or not at all, and its directory is made if need be. Throws std::exception.
void save_result(const std::string& path, const JobResult& result);
// Nothing if there is no such file. Throws config::Error if it is not a result.
std::optional<JobResult> load_result(const std::string& path);

}  // namespace hcasim::sweep
