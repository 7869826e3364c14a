#include "host/launch/jobs.h"

#include <fmt/core.h>
#include <sys/wait.h>

namespace hcasim::host {
namespace {

using namespace std::chrono_literals;

// A server that meets its client by other means than a listening socket still gets one.
constexpr Time longest_wait_for_listener = 30s;
// Lets the rest finish by themselves. perftest's server takes most of a second over its report.
constexpr Time grace = 5s;
constexpr WallTime grace_in_wall_time = 3s;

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
      first_{plan.client || plan.command.empty() ? "the server" : plan.command.front()} {
    server_is_late_.ring = [this] { start_client(0); };
    time_is_up_.ring = grace_is_over_.ring = [this] { over_ = true; };
}

void Jobs::start() {
    if (plan_.client) {
        server_output_ =
            UniqueFd(checked(memfd_create("server-output", MFD_CLOEXEC), "cannot keep the server's output"));
        scheduler_.set_alarm(server_is_late_, 0, longest_wait_for_listener);
    }
    scheduler_.set_alarm(time_is_up_, 0, plan_.duration.value_or(never));
    if (plan_.fabric_name.empty()) {
        launch(first_, plan_.command, 0, server_output_.get());
        return;
    }
    scheduler_.await_newcomers();
    say(fmt::format("the fabric '{}' is up, with nodes 0 to {}; Ctrl-C ends it", plan_.fabric_name,
                    plan_.nodes - 1));
    say(fmt::format("in other terminals, use: hcasim node {}N -- CMD",
                    plan_.fabric_name == "default" ? "" : "--fabric " + plan_.fabric_name + " "));
}

void Jobs::launch(Job& job, const Command& command, int node, int output) {
    job.pid = launcher_.launch(command, node, output);
    const Time start =
        scheduler_.now() + (node == 0 || site_.real_clock ? Time{} : scheduler_.costs().spawn());
    processes_.expect(job.pid, node, nullptr, start).in_exec = true;
}

void Jobs::note_listening(int node, int port) {
    if (node == 0 && server_is_late_.due() != never) {
        start_client(port);
    }
}

void Jobs::start_client(int port) {
    server_is_late_.cancel();
    launch(client_, plan_.client(site_.dotted_address_of(0), port), 1, -1);
}

void Jobs::note_exit(const Process& process) {
    // Orphans come to us as well.
    int status = 0;
    if (waitpid(process.pid, &status, WNOHANG) <= 0 || over_) {
        return;
    }
    for (Job* job : {&first_, &client_}) {
        if (job->pid != process.pid || job->wait_status) {
            continue;
        }
        job->wait_status = status;
        if (first_to_fail_ == nullptr && job->has_failed()) {
            first_to_fail_ = job;
        }
        // A server that has gone into the background may still listen, and one that is done may have a slow
        // client.
        if (job == &client_ || !plan_.client || job->has_failed()) {
            server_is_late_.cancel();
            begin_grace();
        }
    }
    over_ = processes_.empty() && plan_.fabric_name.empty();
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
    for (const Job* job : {&first_, &client_}) {
        if (job->has_failed() && WIFSIGNALED(*job->wait_status)) {
            say(fmt::format("{} was killed by {}", job->role, signal_name(WTERMSIG(*job->wait_status))));
        } else if (job->has_failed() && plan_.client) {
            say(fmt::format("{} exited with status {}", job->role, WEXITSTATUS(*job->wait_status)));
        }
    }
    const bool never_listened = plan_.client && client_.pid == 0 && first_.wait_status;
    if (never_listened) {
        say("the server ended before it listened, so the client was not started");
    }
    if (plan_.client && (never_listened || first_.has_failed())) {
        show_server_output();
    }
    if (first_to_fail_ != nullptr) {
        return exit_status_of(*first_to_fail_->wait_status);
    }
    return never_listened ? exit_own_failure : 0;
}

}  // namespace hcasim::host
