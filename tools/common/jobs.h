// Runs commands on this machine, several at a time, and keeps what they print.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tools/common/words.h"

namespace hcasim {

struct JobResult {
    int status = 0;  // 128 + N after signal N, as in a shell
    std::string output;
    std::string messages;  // stderr
};

int usable_cores();

// Hands over each result as it comes. If `take` throws, the jobs under way are ended. So they are by a signal
// such as SIGINT, which is then returned; otherwise 0 is.
int run_jobs(const std::vector<Words>& commands, int at_once,
             const std::function<void(std::size_t index, const JobResult&)>& take);

}  // namespace hcasim
