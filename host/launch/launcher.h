// Starts programs with the preload and the provider in their environment.
#pragma once

#include <sys/resource.h>

#include <csignal>
#include <stdexcept>
#include <string>
#include <vector>

#include "host/kernel/node.h"
#include "host/launch/lobby.h"
#include "host/launch/run.h"

namespace hcasim::host {

// What the programs would have inherited had we not come between.
struct Inheritance {
    static Inheritance capture();
    void restore() const;

    sigset_t blocked{};
    sigset_t ignored{};
    rlimit open_files{};
};

struct CannotRun : std::runtime_error {
    CannotRun(const std::string& program, int error);
    int status;
};

class Launcher {
public:
    Launcher(const RunPlan& plan, const RunSite& site, const Inheritance& inheritance);

    // `output` and `errors` take the place of stdout and stderr, unless they are -1. Throws CannotRun.
    pid_t launch(const Command& command, int node, int output, int errors) const;

    const Invitation& invitation() const { return invitation_; }

private:
    Invitation invitation_;
    std::vector<std::pair<std::string, std::string>> variables_;
    Inheritance inheritance_;
    bool counts_;
};

}  // namespace hcasim::host
