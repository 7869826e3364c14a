#include "host/preload/x86_64/spin_alert.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "host/preload/machine.h"
#include "host/preload/thread.h"

namespace hcasim::preload::machine {
namespace {

constexpr long longest_delay_ns = 500'000;
constexpr int turns_on_alert = 100;
constexpr int most_regular_spins_needed = 64;

struct Alert {
    int timer = -1;
    int turns_left = 0;
    long delay_ns = 0;
    bool is_parked = false;

    // The thread's advances, such as posts and successful polls, tell where in its own loop it is.
    std::uint64_t advances_at_end = 0;
    std::uint64_t advances_between = 0;
    int regular_spins = 0;
    int regular_spins_needed = 1;
};

thread_local Alert alert;

bool spins_regularly() {
    return alert.regular_spins >= alert.regular_spins_needed;
}

void arm(long delay_ns) {
    if (alert.timer < 0) {
        sigevent event{};
        event.sigev_notify = SIGEV_THREAD_ID;
        event.sigev_signo = SIGTRAP;
        event.sigev_value.sival_int = protocol::probe_signal_value;
        event._sigev_un._tid = static_cast<pid_t>(raw(SYS_gettid));
        raw(SYS_timer_create, CLOCK_MONOTONIC, &event, &alert.timer);
    }
    alert.delay_ns = delay_ns;
    const itimerspec once{{}, {0, delay_ns}};
    raw(SYS_timer_settime, alert.timer, 0, &once, nullptr);
}

}  // namespace

void note_spin_began() {
    const std::uint64_t between = thread.slot->idling.advances - alert.advances_at_end;
    const bool is_regular = std::exchange(alert.advances_between, between) == between && between > 0;
    alert.regular_spins = is_regular ? std::min(alert.regular_spins + 1, most_regular_spins_needed) : 0;
    alert.turns_left = turns_on_alert;
    thread.spin_expected_at.reset();
}

void note_spin_ended() {
    alert.advances_at_end = thread.slot->idling.advances;
    if (spins_regularly()) {
        thread.spin_expected_at = alert.advances_at_end + alert.advances_between;
    } else {
        arm(first_probe_delay_ns);
    }
}

void note_parked(bool is_parked) {
    alert.is_parked = is_parked;
}

void probe_later() {
    if (alert.turns_left > 0 && alert.delay_ns < longest_delay_ns && !alert.is_parked) {
        arm(std::max(alert.delay_ns * 2, first_probe_delay_ns));
    }
}

void note_spin_missing() {
    alert.regular_spins = 0;
    alert.regular_spins_needed = std::min(alert.regular_spins_needed * 2, most_regular_spins_needed);
    arm(first_probe_delay_ns);
}

void resumed() {
    if (alert.turns_left > 0 && !alert.is_parked && !spins_regularly()) {
        --alert.turns_left;
        arm(first_probe_delay_ns);
    }
}

void forget_probe_timer() {
    alert = {};
    thread.spin_expected_at.reset();
}

void delete_probe_timer() {
    if (alert.timer >= 0) {
        raw(SYS_timer_delete, alert.timer);
    }
    forget_probe_timer();
}

}  // namespace hcasim::preload::machine
