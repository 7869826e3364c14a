// Runs a program as a user would, and keeps what it printed.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <iosfwd>
#include <string>
#include <vector>

#include "test/support/temporary_directory.h"

namespace hcasim::test {

using Command = std::vector<std::string>;

struct Outcome {
    int status = 0;  // 128 + N after signal N, as in a shell
    bool timed_out = false;
    std::string out;
    std::string err;
    long peak_memory_kib = 0;  // of the largest process that was waited for
};

// For `EXPECT_EQ(outcome.status, 0) << outcome`.
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

struct RunOptions {
    std::vector<std::string> environment;  // "NAME=value", on top of the test's own
    std::string directory;                 // the test's own if empty
    std::string input;
    // Only there to end a hang. It is below ctest's limit, so that the output is still shown.
    std::chrono::milliseconds time_limit = std::chrono::seconds(100);
};

// A program in a process group of its own, with hcasim on its PATH. The whole group is killed at the time
// limit, and when this object goes.
class Process {
public:
    explicit Process(const Command& command, const RunOptions& options = {});
    ~Process();
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;

    pid_t pid() const { return pid_; }
    void signal(int number) const;
    // As a terminal does on Ctrl-C.
    void signal_group(int number) const;
    // False if the program ends, or reaches its time limit, without `text` on stdout or stderr.
    bool wait_for_output(const std::string& text) const;
    Outcome wait();

private:
    bool has_ended() const;
    bool is_overdue() const { return std::chrono::steady_clock::now() >= deadline_; }

    TemporaryDirectory streams_;
    std::chrono::steady_clock::time_point deadline_;
    pid_t pid_ = -1;
    bool reaped_ = false;
};

// The built hcasim, followed by `arguments`.
Command hcasim_command(const Command& arguments);

Outcome run_program(const Command& command, const RunOptions& options = {});
Outcome run_hcasim(const Command& arguments, const RunOptions& options = {});

}  // namespace hcasim::test
