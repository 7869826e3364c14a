// Passes on what commands write, line by line, each behind its prefix.
#pragma once

#include <list>
#include <mutex>
#include <string>
#include <thread>

#include "host/unique_fd.h"

namespace hcasim::host {

// It has a thread of its own, as the simulator stands still while a program writes to a full pipe.
class OutputRelay {
public:
    OutputRelay();
    // Also passes on the last lines, and those that lack their newline.
    ~OutputRelay();

    // Returns the writing end of a pipe whose lines go to the descriptor `destination`.
    UniqueFd open(std::string prefix, int destination);
    // Passes on all the lines that have been written so far.
    void catch_up();

private:
    struct RelayedPipe {
        UniqueFd reader;
        std::string prefix;
        int destination;
        std::string unfinished_line{};
    };

    void serve();
    static void take(RelayedPipe& pipe);
    static void pass_on(RelayedPipe& pipe, bool ends_line);

    UniqueFd readable_;
    UniqueFd stop_;
    std::mutex mutex_;
    std::list<RelayedPipe> pipes_;
    std::thread thread_;
};

}  // namespace hcasim::host
