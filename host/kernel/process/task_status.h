// What the real kernel says about a thread.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

namespace hcasim::host {

struct TaskStatus {
    enum class State { running, sleeping, in_disk_wait, stopped, in_debugger, dead };
    State state = State::dead;
    std::string name;
    pid_t parent = 0;
    pid_t group = 0;
    long long started = 0;
    int threads = 0;                 // of its process
    std::chrono::nanoseconds cpu{};  // in steps of 10 ms
};

// Stays with one thread even if its number is reused. It holds no descriptor, as a run may have more threads
// than it may have descriptors.
class TaskWatch {
public:
    TaskWatch(pid_t pid, pid_t tid);

    TaskStatus read() const;

private:
    pid_t pid_;
    pid_t tid_;
    long long started_;
};

pid_t tracer_of(pid_t pid);
// For the thread, or for any thread of its process.
bool is_signal_pending(pid_t pid, pid_t tid, int signal);

// The children of this process, whatever has become of them.
std::vector<pid_t> own_children();
// Those of the process group, or all if it is -1.
std::vector<pid_t> own_descendants_in(pid_t group);

}  // namespace hcasim::host
