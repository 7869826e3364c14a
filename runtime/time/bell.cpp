#include "runtime/time/bell.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>

namespace hcasim::runtime {
namespace {

using namespace std::chrono_literals;

// On an idle machine, yielding passes the baton several times faster than a futex does. On a loaded one a
// yield gives away a whole time slice, so after a slow one everybody uses the futex for a while.
constexpr std::uint32_t yields_of_a_thread = 60;
constexpr WallTime longest_yielding = 100us;
constexpr WallTime slow_yield = 1ms;
constexpr WallTime shortest_abstention = 5ms;
constexpr WallTime longest_abstention = 500ms;

std::atomic<protocol::Bell*> signalled_bell{nullptr};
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
    if (protocol::Bell* bell = signalled_bell) {
        ++bell->rings;
    }
}

}  // namespace

Bell::Bell() {
    signalled_bell = shared_.operator->();
    struct sigaction action {};
    action.sa_handler = note_signal;
    action.sa_flags = SA_RESTART;
    sigset_t ours;
    sigemptyset(&ours);
    for (const int signal : {SIGIO, SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
        struct sigaction previous {};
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
    if (began >= yield_again_at_) {
        shared_->yields.store(yields_of_a_thread, std::memory_order_relaxed);
        for (auto before = began; rings() == heard && before - began < longest_yielding;) {
            sched_yield();
            const auto after = WallClock::now();
            if (after - before > slow_yield) {
                const bool is_relapse = after - yield_again_at_ < 2 * abstention_ + 10 * slow_yield;
                abstention_ =
                    is_relapse ? std::min(4 * abstention_, longest_abstention) : shortest_abstention;
                yield_again_at_ = after + abstention_;
                shared_->yields.store(0, std::memory_order_relaxed);
            }
            before = after;
        }
    }
    await(heard, limit);
}

void Bell::await(std::uint32_t heard, WallTime limit) {
    if (rings() != heard) {
        return;
    }
    const timespec timeout{limit / 1s, limit % 1s / 1ns};
    shared_->simulator_asleep.store(1);
    syscall(SYS_futex, &shared_->rings, FUTEX_WAIT, heard, &timeout);
    shared_->simulator_asleep.store(0, std::memory_order_relaxed);
}

void Bell::grant(protocol::Slot& slot) {
    slot.turn.store(protocol::Turn::thread);
    if (slot.asleep.load() != 0) {
        syscall(SYS_futex, &slot.turn, FUTEX_WAKE, 1);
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

}  // namespace hcasim::runtime
