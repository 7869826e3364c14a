// Runs programs on a fresh simulated fabric, and leaves nothing behind.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hcasim/parameters.h"
#include "hcasim/probe.h"
#include "host/diagnoses/options.h"

namespace hcasim::host {

inline constexpr int max_nodes = 250;

// Exit statuses of our own, as env and timeout have them.
inline constexpr int exit_own_failure = 125;
inline constexpr int exit_cannot_run = 126;
inline constexpr int exit_not_found = 127;

using Command = std::vector<std::string>;

// Commands that start together, one on each of the nodes.
struct CommandGroup {
    std::vector<int> nodes;
    // It is given the address of the first group's first node, and the port on which that listens, or 0.
    std::function<Command(int node, const std::string& address, int port)> command;
};

// Takes the probes of one run, inside the simulator's process.
class Recorder : public ProbeSink {
public:
    // Called however the run ends. It and record() throw std::exception to fail the run.
    virtual void finish(Time end) = 0;
};

struct RunPlan {
    config::Parameters parameters;
    int nodes = 2;
    bool stock_driver = false;
    bool real_clock = false;
    // The run fails unless sends of at least this many bytes in all are posted. For 0, any send will do.
    std::optional<std::int64_t> expected_traffic;
    std::optional<Time> duration;
    // In seconds since 1970. Files carry real times, and make complains of any that lie in its future.
    std::int64_t calendar_start = 2'082'758'400;  // 2036-01-01 UTC
    OversightOptions oversight;

    // Runs on node 0. With a client, it is the server, and its output is shown only if it fails.
    Command command;
    // Starts on node 1 once the server listens. The run gives it the server's address and port.
    std::function<Command(const std::string& address, int port)> client;
    // In place of those two. Each group starts once those before it listen, wait or have ended.
    std::vector<CommandGroup> groups;
    bool prefixes_output = false;  // of the groups, with the node's name
    // In place of commands: the fabric stays until it is stopped, and programs join it by this name.
    std::string fabric_name;

    // Called before any program starts. Leave it empty to record nothing.
    std::function<std::unique_ptr<Recorder>()> make_recorder;
};

// Returns the exit status. Every failure has been explained on stderr by then.
int run(const RunPlan& plan);

// Replaces this process with `command` on a node of the run that it is in, or else of the fabric that is up
// under `fabric_name`, or of the only one. Returns a status, or throws std::exception, if it cannot.
int exec_on_node(int node, const Command& command, const std::string& fabric_name);

}  // namespace hcasim::host
