#include "host/launch/jobs.h"
#include "host/diagnoses/waits.h"
#include "host/kernel/identity.h"
#include "host/kernel/process/newcomers.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <algorithm>

namespace hcasim::host {
namespace {

using namespace std::chrono_literals;

// A server that meets its client by other means than a listening socket still gets one.
constexpr Time longest_wait_for_listener = 30s;
// Lets the rest finish by themselves. perftest's server takes most of a second over its report.
constexpr Time grace = 5s;
constexpr WallTime grace_in_wall_time = 3s;

// Far longer than a round trip, so that a wait for a reply is not taken for one for a peer.
constexpr Time between_looks = 1ms;

std::vector<CommandGroup> groups_of(const RunPlan& plan) {
    if (plan.command.empty()) {
        return plan.groups;
    }
    std::vector<CommandGroup> groups = {{{0}, [&](int, const std::string&, int) { return plan.command; }}};
    if (plan.client) {
        groups.push_back(
            {{1}, [&](int, const std::string& address, int port) { return plan.client(address, port); }});
    }
    return groups;
}

std::string role_of(const RunPlan& plan, std::size_t group, int node) {
    if (plan.command.empty()) {
        return fmt::format("command {} on node {}", group + 1, node);
    }
    return !plan.client ? plan.command.front() : group == 0 ? "the server" : "the client";
}

int exit_status_of(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace

Jobs::Jobs(const RunPlan& plan, const RunSite& site, const Launcher& launcher, ThreadScheduler& scheduler,
           ProcessTable& processes)
    : plan_(plan),
      site_(site),
      launcher_(launcher),
      scheduler_(scheduler),
      processes_(processes),
      groups_(groups_of(plan)) {
    look_is_due_.ring = [this] { look_at_jobs(); };
    group_is_late_.ring = [this] {
        for (Job& job : jobs_) {
            job.serves = job.serves || (job.group + 1 == started_groups_ && !job.has_waited);
        }
        go_on();
    };
    time_is_up_.ring = grace_is_over_.ring = [this] { over_ = true; };
}

void Jobs::start() {
    if (plan_.client) {
        server_output_ =
            UniqueFd(checked(memfd_create("server-output", MFD_CLOEXEC), "cannot keep the server's output"));
    }
    if (plan_.prefixes_output) {
        relay_.emplace();
    }
    scheduler_.set_alarm(time_is_up_, 0, plan_.duration.value_or(never));
    if (plan_.fabric_name.empty()) {
        start_group();
        return;
    }
    scheduler_.await_newcomers();
    say(fmt::format("the fabric '{}' is up, with nodes 0 to {}; Ctrl-C ends it", plan_.fabric_name,
                    plan_.nodes - 1));
    say(fmt::format("in other terminals, use: hcasim node {}N -- CMD",
                    plan_.fabric_name == "default" ? "" : "--fabric " + plan_.fabric_name + " "));
}

void Jobs::start_group() {
    for (const int node : groups_[started_groups_].nodes) {
        start_job(node);
    }
    ++started_groups_;
    looking_since_ = scheduler_.now();
    const bool has_next = !have_all_started();
    scheduler_.set_alarm(group_is_late_, 0, has_next ? looking_since_ + longest_wait_for_listener : never);
    scheduler_.set_alarm(look_is_due_, 0, has_next && !plan_.client ? looking_since_ + between_looks : never);
}

void Jobs::start_job(int node) {
    const std::size_t group = started_groups_;
    const Command command = groups_[group].command(node, site_.dotted_address_of(groups_[0].nodes[0]), port_);
    pid_t pid = 0;
    if (relay_) {
        const std::string prefix = host_name(plan_.parameters, node) + ": ";
        pid = launcher_.launch(command, node, relay_->open(prefix, STDOUT_FILENO).get(),
                               relay_->open(prefix, STDERR_FILENO).get());
    } else {
        pid = launcher_.launch(command, node, group == 0 ? server_output_.get() : -1, -1);
    }
    jobs_.push_back({role_of(plan_, group, node), node, group, pid});
    const Time start =
        scheduler_.now() + (group == 0 || site_.real_clock ? Time{} : scheduler_.costs().spawn());
    Process& process = processes_.expect(pid, node, nullptr, start);
    process.in_exec = true;
    if (relay_) {
        process.outside_files = outside_files_of(pid);
    }
}

void Jobs::note_listening(int node, int port) {
    const auto job =
        std::find_if(jobs_.rbegin(), jobs_.rend(), [&](const Job& each) { return each.node == node; });
    if (job != jobs_.rend() && !job->serves && !over_) {
        port_ = &*job == &jobs_.front() ? port : port_;
        job->serves = true;
        go_on();
    }
}

void Jobs::note_exit(const Process& process) {
    // Orphans come to us as well.
    int status = 0;
    if (waitpid(process.pid, &status, WNOHANG) <= 0 || over_) {
        return;
    }
    for (Job& job : jobs_) {
        if (job.pid == process.pid && !job.wait_status) {
            job.wait_status = status;
            first_to_fail_ = first_to_fail_ == nullptr && job.has_failed() ? &job : first_to_fail_;
        }
    }
    if (relay_) {
        relay_->catch_up();
    }
    go_on();
    // A pair's server that has ended will never listen.
    over_ = processes_.empty() && plan_.fabric_name.empty() &&
            (have_all_started() || plan_.client || first_to_fail_ != nullptr);
}

// A node counts as a whole, since a command that has ended may have left a server in the background.
void Jobs::look_at_jobs() {
    for (Job& job : jobs_) {
        const auto& threads = scheduler_.threads_on(job.node);
        const auto former =
            std::exchange(job.fingerprint, fingerprint_of_waits(threads, OutsideWaits::counted));
        job.waits = threads.empty() || (former && former == job.fingerprint);
        job.has_waited = job.has_waited || job.waits;
    }
    constexpr int looks_while_time_doubles = 16;
    const Time now = scheduler_.now();
    scheduler_.set_alarm(look_is_due_, 0,
                         now + std::max(between_looks, (now - looking_since_) / looks_while_time_doubles));
    go_on();
}

void Jobs::go_on() {
    const auto all = [&](const auto& holds) { return std::all_of(jobs_.begin(), jobs_.end(), holds); };
    if (first_to_fail_ != nullptr) {
        group_is_late_.cancel();
        look_is_due_.cancel();
        begin_grace();
    } else if (!have_all_started()) {
        if (all([](const Job& job) { return job.serves || job.has_waited; })) {
            start_group();
        }
    } else if (!jobs_.empty() &&
               all([&](const Job& job) { return job.wait_status || job.group + 1 < groups_.size(); })) {
        // An earlier command that is no server may yet have much to do.
        if (all([](const Job& job) { return job.wait_status || job.serves || job.waits; })) {
            begin_grace();
        } else {
            wall_grace_.reset();
            grace_is_over_.cancel();
        }
        if (look_is_due_.due() == never &&
            !all([](const Job& job) { return job.wait_status || job.serves; })) {
            looking_since_ = scheduler_.now();
            scheduler_.set_alarm(look_is_due_, 0, looking_since_ + between_looks);
        }
    }
}

void Jobs::begin_grace() {
    if (!wall_grace_) {
        wall_grace_ = WallClock::now() + grace_in_wall_time;
        scheduler_.set_alarm(grace_is_over_, 0, scheduler_.now() + grace);
    }
}

bool Jobs::are_over() {
    over_ = over_ || (wall_grace_ && WallClock::now() > *wall_grace_);
    return over_;
}

void Jobs::show_server_output() const {
    constexpr off_t most = 16384;
    const off_t size = lseek(server_output_.get(), 0, SEEK_END);
    std::string text(std::clamp<off_t>(size, 0, most), '\0');
    if (!text.empty() &&
        pread(server_output_.get(), text.data(), text.size(), std::max<off_t>(size - most, 0)) > 0) {
        say("the server's output was:");
        std::fwrite(text.data(), 1, text.size(), stderr);
    }
}

int Jobs::conclude() const {
    for (const Job& job : jobs_) {
        if (job.has_failed() && WIFSIGNALED(*job.wait_status)) {
            say(fmt::format("{} was killed by {}", job.role, signal_name(WTERMSIG(*job.wait_status))));
        } else if (job.has_failed() && (plan_.client || !plan_.groups.empty())) {
            say(fmt::format("{} exited with status {}", job.role, WEXITSTATUS(*job.wait_status)));
        } else if (!job.wait_status && !job.serves && wall_grace_ && !plan_.groups.empty()) {
            say(job.role + " had not ended, and was stopped");
        }
    }
    const bool never_listened = plan_.client && !have_all_started() && jobs_.front().wait_status;
    if (never_listened) {
        say("the server ended before it listened, so the client was not started");
    } else if (!plan_.client && !have_all_started()) {
        say(fmt::format("command {} was not started", started_groups_ + 1));
    }
    if (plan_.client && (never_listened || jobs_.front().has_failed())) {
        show_server_output();
    }
    if (first_to_fail_ != nullptr) {
        return exit_status_of(*first_to_fail_->wait_status);
    }
    return never_listened ? exit_own_failure : 0;
}

}  // namespace hcasim::host
