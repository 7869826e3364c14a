// The commands that the user asked for: when each starts, when the run is over, and what it comes to.
#pragma once

#include <optional>

#include "host/kernel/process/process_table.h"
#include "host/launch/launcher.h"
#include "host/time/bell.h"

namespace hcasim::host {

class Jobs {
public:
    Jobs(const RunPlan& plan, const RunSite& site, const Launcher& launcher, ThreadScheduler& scheduler,
         ProcessTable& processes);

    void start();
    void note_listening(int node, int port);
    void note_exit(const Process& process);

    bool are_over();
    // Says what went wrong, if anything did, and returns the run's exit status.
    int conclude() const;

private:
    struct Job {
        std::string role;
        pid_t pid = 0;
        std::optional<int> wait_status{};

        bool has_failed() const { return wait_status.value_or(0) != 0; }
    };

    void launch(Job& job, const Command& command, int node, int output);
    void start_client(int port);
    void begin_grace();
    void show_server_output() const;

    const RunPlan& plan_;
    const RunSite& site_;
    const Launcher& launcher_;
    ThreadScheduler& scheduler_;
    ProcessTable& processes_;

    Job first_;
    Job client_{"the client"};
    const Job* first_to_fail_ = nullptr;
    UniqueFd server_output_;
    Alarm server_is_late_;
    Alarm time_is_up_;
    Alarm grace_is_over_;
    std::optional<WallClock::time_point> wall_grace_;
    bool over_ = false;
};

}  // namespace hcasim::host
