#include "host/time/bell.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>

#include <climits>
#include <csignal>
#include <utility>

namespace hcasim::host {
namespace {

using namespace std::chrono_literals;

constexpr int most_pauses = 1000;
constexpr WallTime longest_yielding = 100us;

std::atomic<protocol::BellPage*> signalled_bell{nullptr};
std::atomic<bool> knocked{false};
std::atomic<bool> child_exited{false};
std::atomic<int> stopped_by{0};

void note_signal(int signal) {
    if (signal == SIGIO) {
        knocked = true;
    } else if (signal == SIGCHLD) {
        child_exited = true;
    } else {
        stopped_by = signal;
    }
    if (protocol::BellPage* bell = signalled_bell) {
        ++bell->rings;
    }
}

}  // namespace

Bell::Bell() {
    signalled_bell = shared_.operator->();
    struct sigaction action = {};
    action.sa_handler = note_signal;
    action.sa_flags = SA_RESTART;
    sigset_t ours;
    sigemptyset(&ours);
    for (const int signal : {SIGIO, SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
        struct sigaction previous = {};
        sigaction(signal, nullptr, &previous);
        // As under nohup.
        if (signal != SIGHUP || previous.sa_handler != SIG_IGN) {
            sigaction(signal, &action, nullptr);
        }
        sigaddset(&ours, signal);
    }
    sigprocmask(SIG_UNBLOCK, &ours, nullptr);
}

Bell::~Bell() {
    signalled_bell = nullptr;
}

void Bell::await_closely(std::uint32_t heard, WallTime limit) {
    const auto began = WallClock::now();
    policy_.note_time(began);
    for (auto before = began; policy_.manner() != protocol::Waiting::sleep && rings() == heard &&
                              before - began < longest_yielding;) {
        sched_yield();
        const auto after = WallClock::now();
        policy_.note_yield(std::exchange(before, after), after);
    }
    publish_manner();
    await(heard, limit);
}

void Bell::publish_manner() {
    if (shared_->waiting.load(std::memory_order_relaxed) != policy_.manner()) {
        shared_->waiting.store(policy_.manner(), std::memory_order_relaxed);
    }
}

void Bell::await(std::uint32_t heard, WallTime limit) {
    if (rings() != heard) {
        return;
    }
    if (const std::uint32_t sleeper = std::exchange(delegated_, 0); sleeper != 0) {
        // The thread that took the errand may have been killed, or have lost its processor.
        wake(sleeper);
    }
    const timespec timeout{limit / 1s, limit % 1s / 1ns};
    shared_->simulator_asleep.store(1);
    syscall(SYS_futex, &shared_->rings, FUTEX_WAIT, heard, &timeout);
    shared_->simulator_asleep.store(0, std::memory_order_relaxed);
}

void Bell::wake(std::uint32_t sleeper) {
    syscall(SYS_futex, &shared_->futex_of(sleeper), FUTEX_WAKE, INT_MAX);
}

void Bell::grant(protocol::Slot& slot) {
    if (slot.ticket == 0) {
        slot.ticket = ++tickets_;
    }
    const bool sleeps = slot.asleep.load(std::memory_order_relaxed) != 0;
    const protocol::Runner runner{slot.ticket,
                                  sleeps ? unknown_cpu : slot.host_cpu.load(std::memory_order_relaxed)};
    slot.turn.store(protocol::Turn::thread);
    const bool is_watched = slot.watched.load(std::memory_order_relaxed) != 0;
    const std::uint32_t sleeper = slot.asleep.load();
    std::uint32_t offer = protocol::BellPage::offer;
    if (sleeper != 0) {
        ++shared_->futex_of(sleeper);
        if (is_watched && shared_->errand.compare_exchange_strong(offer, sleeper)) {
            delegated_ = sleeper;
        } else {
            wake(sleeper);
        }
    }
    announce(runner);
    if (runner.ticket != innings_[0].runner.ticket) {
        innings_ = {Innings{}, innings_[0], innings_[1]};
    }
    innings_[0] = {runner, innings_[0].turns + 1};
}

bool Bell::lend(protocol::Slot& slot) {
    slot.watched.store(1, std::memory_order_relaxed);
    delegated_ = 0;
    grant(slot);
    const bool is_back = spin_for(slot);
    if (is_back) {
        slot.watched.store(0, std::memory_order_relaxed);
        expect_successor();
    } else {
        slot.watched.store(0);
    }
    policy_.note_turn(is_back);
    publish_manner();
    return is_back;
}

bool Bell::spin_for(const protocol::Slot& slot) const {
    if (policy_.manner() != protocol::Waiting::spin ||
        (delegated_ == 0 && may_share_cpu(host_cpu(), announced_.cpu))) {
        return false;
    }
    for (int pauses = 0; pauses < most_pauses; ++pauses) {
        if (slot.turn.load() == protocol::Turn::simulator) {
            return true;
        }
        relax_cpu();
    }
    return false;
}

// Two threads that take turns, as in a ping-pong, mostly keep their rhythm. So the next can get onto the
// processor while the model runs.
void Bell::expect_successor() {
    const auto& [present, last, before] = innings_;
    if (present.runner.ticket == before.runner.ticket && present.turns == before.turns) {
        announce(last.runner);
    }
}

void Bell::announce(protocol::Runner runner) {
    if (runner.ticket != announced_.ticket || runner.cpu != announced_.cpu) {
        announced_ = runner;
        shared_->next_runner.store(runner, std::memory_order_relaxed);
    }
    if (const std::int32_t cpu = host_cpu(); shared_->simulator_cpu.load(std::memory_order_relaxed) != cpu) {
        shared_->simulator_cpu.store(cpu, std::memory_order_relaxed);
    }
}

bool Bell::take_knock() {
    return knocked.load(std::memory_order_relaxed) && knocked.exchange(false);
}

bool Bell::take_child_exit() {
    return child_exited.load(std::memory_order_relaxed) && child_exited.exchange(false);
}

int Bell::stop_signal() {
    return stopped_by.load(std::memory_order_relaxed);
}

}  // namespace hcasim::host
