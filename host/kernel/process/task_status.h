// What the real kernel says about a thread.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

#include "host/unique_fd.h"

namespace hcasim::host {

struct TaskStatus {
    enum class State { running, sleeping, in_disk_wait, stopped, in_debugger, dead };
    State state = State::dead;
    std::string name;
    pid_t parent = 0;
    int threads = 0;                 // of its process
    std::chrono::nanoseconds cpu{};  // in steps of 10 ms
};

// Stays with one thread even if its number is reused.
class TaskWatch {
public:
    TaskWatch() = default;
    TaskWatch(pid_t pid, pid_t tid);

    TaskStatus read() const;

private:
    UniqueFd file_;
};

pid_t tracer_of(pid_t pid);

// The children of this process, whatever has become of them.
std::vector<pid_t> own_children();

}  // namespace hcasim::host
