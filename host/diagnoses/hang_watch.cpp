#include "host/diagnoses/hang_watch.h"

#include <fmt/core.h>

#include <algorithm>

#include "host/diagnoses/stuck_queues.h"
#include "host/diagnoses/waits.h"
#include "host/messages.h"

namespace hcasim::host {
namespace {

constexpr Time hang_check_period = std::chrono::milliseconds(100);
// A loop may count its polls and give up. Most of its laps have been skipped, so it gets this long lap by
// lap.
constexpr Time spinner_trial = std::chrono::milliseconds(250);
// For what is on its way through the real kernel, such as a child's death.
constexpr std::chrono::milliseconds settling_time(200);
// Wall time alone proves nothing on a machine that did not let us run.
constexpr int settling_checks = 10;

}  // namespace

HangWatch::HangWatch(const RunPlan& plan, model::Cluster& cluster, ThreadScheduler& scheduler,
                     ProcessTable& processes, Diagnoser& diagnoser)
    : is_on_(plan.oversight.looks_for_hangs && plan.fabric_name.empty()),
      closed_(plan.client || plan.groups.size() > 1),
      cluster_(cluster),
      scheduler_(scheduler),
      processes_(processes),
      diagnoser_(diagnoser) {
    limit_.ring = [this] { reached_limit_ = true; };
    scheduler_.set_alarm(limit_, 0, plan.oversight.time_limit.value_or(never));
}

bool HangWatch::must_stop() {
    const bool is_idle = scheduler_.agenda().first_time() == never && cluster_.next_event() == never;
    if (is_on_ && (is_idle || cluster_.now() >= next_check_)) {
        next_check_ = cluster_.now() + hang_check_period;
        hung_ = is_hung();
    }
    return hung_ || reached_limit_;
}

bool HangWatch::is_hung() {
    const auto fingerprint = has_alarm() ? std::nullopt : fingerprint_of_waits();
    if (!fingerprint) {
        return false;
    }
    const auto wall_time = std::chrono::steady_clock::now();
    if (!suspicion_ || suspicion_->fingerprint != *fingerprint) {
        suspicion_ = {cluster_.now(), wall_time, *fingerprint};
    }
    if (suspicion_->is_excused || !model_is_stuck(suspicion_->since)) {
        return false;
    }
    const bool may_be_on_purpose = someone_may_be_waiting_on_purpose();
    if ((!may_be_on_purpose && !spinners_have_had_their_chance()) || ++suspicion_->checks < settling_checks ||
        wall_time - suspicion_->in_wall_time < settling_time || has_escaped_child()) {
        return false;
    }
    if (may_be_on_purpose) {
        suspicion_->is_excused = true;
        point_out_lone_server();
    }
    return !may_be_on_purpose;
}

std::optional<std::uint64_t> HangWatch::fingerprint_of_waits() const {
    std::optional<std::uint64_t> fingerprint;
    for (int node = 0; node < scheduler_.nodes(); ++node) {
        if (const auto& threads = scheduler_.threads_on(node); !threads.empty()) {
            if (fingerprint =
                    host::fingerprint_of_waits(threads, OutsideWaits::ignored, fingerprint.value_or(0));
                !fingerprint) {
                break;
            }
        }
    }
    return fingerprint;
}

bool HangWatch::has_alarm() const {
    const Agenda& agenda = scheduler_.agenda();
    return std::any_of(agenda.begin(), agenda.end(), [&](const Appointment& appointment) {
        return appointment.kind() == Appointment::Kind::alarm && &appointment != &limit_;
    });
}

// Only RNR retries can keep the model busy for ever to no effect.
bool HangWatch::model_is_stuck(Time since) const {
    if (cluster_.next_event() == never) {
        return true;
    }
    bool retries = false;
    for (const Process* process : processes_.all()) {
        for (const BusyQp& qp : busy_qps(*process)) {
            // A receive that was posted just before the threads stopped has long been seen by then.
            if (!qp.retries_for_ever || diagnoser_.last_rnr_nak(qp.name) < since + hang_check_period) {
                return false;
            }
            retries = true;
        }
    }
    return retries && !cluster_.awaits_outage();
}

bool HangWatch::spinners_have_had_their_chance() {
    bool all_have = true;
    for (int node = 0; node < scheduler_.nodes(); ++node) {
        for (const Thread* thread : scheduler_.threads_on(node)) {
            if (wait_of(*thread) != Wait::polls) {
                continue;
            }
            Time& followed_until = thread->slot->idling.followed_until;
            if (followed_until == Time{}) {
                followed_until = std::max({thread->clock, cluster_.now(), thread->due()}) + spinner_trial;
            }
            all_have = all_have && thread->clock >= followed_until;
        }
    }
    return all_have;
}

// A static program's children are unknown to us, and may yet write to a pipe. Orphans become our own
// children.
bool HangWatch::has_escaped_child() const {
    const std::vector<pid_t> children = own_children();
    return std::any_of(children.begin(), children.end(), [&](pid_t child) {
        return processes_.find(child) == nullptr &&
               TaskWatch(child, child).read().state != TaskStatus::State::dead;
    });
}

bool HangWatch::someone_may_be_waiting_on_purpose() const {
    for (const Process* process : processes_.all()) {
        const auto sleeps = [](const auto& thread) { return wait_of(*thread) == Wait::sleeps; };
        if (!closed_ && (std::any_of(process->threads.begin(), process->threads.end(), sleeps) ||
                         awaits_clients(*process))) {
            return true;
        }
    }
    return false;
}

// A client may yet come from outside the run, but most likely the user has started only one end.
void HangWatch::point_out_lone_server() {
    for (const Process* process : processes_.all()) {
        if (!has_hinted_ && awaits_clients(*process)) {
            has_hinted_ = true;
            say(fmt::format(
                "{} waits for a client, and nothing in this run is going to start one; `hcasim pair` "
                "runs a server with its client, and Ctrl-C ends this run",
                process->name));
        }
    }
}

void HangWatch::report() {
    constexpr int most_lines = 16;
    const auto fingerprint = has_alarm() ? std::nullopt : fingerprint_of_waits();
    const bool is_stuck = hung_ || fingerprint;
    diagnoser_.finish(is_stuck);
    say(hung_ ? "hang: no thread can ever go on"
              : fmt::format("stopped at the time limit, {} of simulated time", describe(cluster_.now())));
    int lines = 0;
    for (int node = 0; node < scheduler_.nodes(); ++node) {
        for (const Thread* thread : scheduler_.threads_on(node)) {
            if (++lines <= most_lines) {
                say("  " + describe_wait(*thread));
            }
        }
    }
    if (lines > most_lines) {
        say(fmt::format("  and {} more", lines - most_lines));
    }
    for (const Process* process : is_stuck ? processes_.all() : std::vector<Process*>{}) {
        for (const Incident& found : stuck_queues(*process)) {
            diagnoser_.report(found, cluster_.now());
        }
    }
}

}  // namespace hcasim::host
