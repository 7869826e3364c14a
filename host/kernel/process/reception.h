// The simulator's socket, at which programs greet it and fetch descriptors.
#pragma once

#include <optional>
#include <vector>

#include "host/kernel/process/process_table.h"

namespace hcasim::host {

// Takes the first free block of loopback addresses. The socket's abstract name is the lock on it, so the
// lock ends with the process, and two runs never meet.
UniqueFd claim_site(RunSite& site);

class Reception {
public:
    Reception(UniqueFd listener, ProcessTable& processes, ThreadScheduler& scheduler, int bell);

    // Answers whoever can be answered. Cheap when nobody has knocked.
    void attend();

private:
    struct Visitor {
        UniqueFd connection;
        pid_t pid = 0;
        uid_t uid = 0;
        std::optional<protocol::Greeting> greeting{};
        UniqueFd gift{};
    };

    // Each returns whether it has finished with the visitor.
    bool serve(Visitor& visitor);
    bool admit_process(Visitor& visitor);
    void serve_thread(Visitor& visitor, Process& process);

    UniqueFd listener_;
    ProcessTable& processes_;
    ThreadScheduler& scheduler_;
    int bell_;
    std::vector<Visitor> visitors_;
};

}  // namespace hcasim::host
