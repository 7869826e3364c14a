// Does the runs of a sweep on this machine, several at a time.
#pragma once

#include <functional>

#include "tools/sweep/grid.h"

namespace hcasim::sweep {

struct Result {
    int status = 0;  // 128 + N after signal N, as in a shell
    std::string output;
    std::string messages;  // stderr
};

// Starts `program` with the arguments of each run, and hands over each result as it comes. A signal such as
// SIGINT ends the runs under way, and is returned; otherwise 0 is.
int run_all(const std::string& program, const std::vector<Run>& runs, int jobs,
            const std::function<void(std::size_t index, const Result&)>& take);

}  // namespace hcasim::sweep
