// The commands that the user asked for: when each starts, when the run is over, and what it comes to.
#pragma once

#include <deque>
#include <optional>

#include "host/kernel/process/process_table.h"
#include "host/launch/launcher.h"
#include "host/launch/output_relay.h"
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
    // The programs have been dismissed, and will write no more.
    void finish_output() { relay_.reset(); }
    // Says what went wrong, if anything did, and returns the run's exit status.
    int conclude() const;

private:
    struct Job {
        std::string role;
        int node = 0;
        std::size_t group = 0;
        pid_t pid = 0;
        std::optional<int> wait_status{};
        bool serves = false;  // it has listened, or has been taken for a server after all
        bool has_waited = false;
        bool waits = false;  // its node has stood still from one look to the next
        std::optional<std::uint64_t> fingerprint{};

        bool has_failed() const { return wait_status.value_or(0) != 0; }
    };

    bool have_all_started() const { return started_groups_ == groups_.size(); }
    void start_group();
    void start_job(int node);
    void look_at_jobs();
    void go_on();
    void begin_grace();
    void show_server_output() const;

    const RunPlan& plan_;
    const RunSite& site_;
    const Launcher& launcher_;
    ThreadScheduler& scheduler_;
    ProcessTable& processes_;

    std::vector<CommandGroup> groups_;
    std::size_t started_groups_ = 0;
    std::deque<Job> jobs_;
    const Job* first_to_fail_ = nullptr;
    int port_ = 0;
    UniqueFd server_output_;
    std::optional<OutputRelay> relay_;
    Time looking_since_{};
    Alarm look_is_due_;
    Alarm group_is_late_;
    Alarm time_is_up_;
    Alarm grace_is_over_;
    std::optional<WallClock::time_point> wall_grace_;
    bool over_ = false;
};

}  // namespace hcasim::host
