#include "host/time/watchdog.h"

#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <thread>

namespace hcasim::host {
namespace {

using namespace std::chrono_literals;
using State = TaskStatus::State;

constexpr WallTime first_look = 100us;
constexpr WallTime rarest_look = 4ms;
// A probe is dear, and most silences are those of a program that starts up. It changes no simulated time.
constexpr WallTime grace_before_probing = 5ms;
// Disks and readers of our output are slow at times, which must not change a simulated time.
constexpr WallTime patience_with_devices = 3s;

// In the thread's own CPU time, so that load does not matter.
constexpr auto silence_at_waiting_place = 200us;
// Without traps every spin on memory is such a silence, which is measured in ticks of 10 ms.
constexpr auto silence_without_probes = 25ms;
constexpr auto time_to_notice = 100us;
constexpr auto least_silence_counted = 2ms;

// Close enough to name a loop.
constexpr std::uint64_t place_size = 64;
constexpr std::size_t most_places = 64;
// Computing never comes back to the same registers, but a loop that scans a few slots soon does.
constexpr int repeats_as_proof = 4;
constexpr std::size_t most_states = 1024;

bool can_be_probed(const Thread& thread) {
    return thread.slot != nullptr && thread.process.trapping && !thread.process.in_exec &&
           thread.slot->activity.load() == protocol::ThreadActivity::program;
}

void send_probe(const Thread& thread) {
    siginfo_t info{};
    info.si_signo = SIGTRAP;
    info.si_code = SI_QUEUE;
    info.si_value.sival_int = protocol::probe_signal_value;
    syscall(SYS_rt_tgsigqueueinfo, thread.process.pid, thread.tid, SIGTRAP, &info);
}

void count_as_computing(Thread& thread) {
    if (thread.process.uses_adapter && thread.silence.length > least_silence_counted) {
        thread.process.uncharged += thread.silence.length;
    }
    thread.silence = {};
}

void note_probe(Thread::Silence& silence, const protocol::Slot& slot) {
    if (silence.places.size() < most_places) {
        silence.places.insert(slot.probed_place / place_size);
    }
    if (const std::uint64_t state = slot.probed_state; state != 0 && silence.states.size() < most_states) {
        silence.states_seen_again += silence.states.insert(state).second ? 0 : 1;
    }
}

void measure_silence(Thread& thread, const TaskStatus& status) {
    Thread::Silence& silence = thread.silence;
    // A counted thread is never silent: its clock moves, and it comes back at its horizon.
    if (thread.slot != nullptr && (thread.slot->hooks.load() != silence.hooks ||
                                   thread.slot->activity == protocol::ThreadActivity::counted)) {
        count_as_computing(thread);
        silence.hooks = thread.slot->hooks.load();
        thread.slot->probed_cpu_ns = 0;
        return;
    }
    std::chrono::nanoseconds cpu = status.cpu;
    if (can_be_probed(thread)) {
        cpu = std::chrono::nanoseconds(thread.slot->probed_cpu_ns.exchange(0));
        if (cpu > 0ns) {
            note_probe(silence, *thread.slot);
        }
        send_probe(thread);
        if (cpu <= 0ns) {
            return;
        }
    }
    silence.began = silence.began.value_or(cpu);
    silence.length = std::max(silence.length, cpu - *silence.began);
}

}  // namespace

void Watchdog::hold(const Thread& thread) {
    if (thread.state != Thread::State::silent || !can_be_probed(thread) || thread.slot->hold % 2 != 0) {
        return;
    }
    const std::uint32_t ticket = ++thread.slot->hold;
    send_probe(thread);
    const auto began = WallClock::now();
    while (thread.slot->held != ticket && thread.watch.read().state == State::running &&
           WallClock::now() - began < patience_with_devices) {
        std::this_thread::yield();
    }
}

void Watchdog::release(const Thread& thread) {
    if (thread.slot != nullptr && thread.slot->hold % 2 != 0) {
        ++thread.slot->hold;
    }
}

bool Watchdog::is_at_waiting_place(const Thread& thread) {
    const auto& places = thread.silence.places;
    const auto& known = thread.process.waiting_places;
    return thread.silence.states_seen_again >= repeats_as_proof ||
           (!places.empty() && std::includes(known.begin(), known.end(), places.begin(), places.end()));
}

std::optional<Watchdog::Finding> Watchdog::look_at(Thread& thread, WallTime waited) {
    TaskStatus status = thread.watch.read();
    if (status.state == State::sleeping) {
        // It may only be waiting for our answer at the reception.
        reception_.attend();
        status = thread.watch.read();
        reception_.attend();
        status = status.state == State::sleeping ? thread.watch.read() : status;
    }
    if (thread.has_request()) {
        return Finding::request;
    }
    if (status.state == State::dead && thread.process.in_exec && thread.tid != thread.process.pid) {
        // A thread that calls exec takes over the number of its process.
        thread.tid = thread.process.pid;
        thread.watch = TaskWatch(thread.tid, thread.tid);
        return std::nullopt;
    }
    switch (status.state) {
        case State::dead:
            return Finding::dead;
        case State::sleeping:
        case State::stopped:
            return Finding::blocked;
        case State::in_debugger:
            return Finding::debugged;
        case State::running:
            if (waited > grace_before_probing || thread.process.uses_adapter || thread.process.has_spun ||
                thread.state != Thread::State::running) {
                measure_silence(thread, status);
            }
            return std::nullopt;
        default:
            return std::nullopt;
    }
}

template <class Patience>
Watchdog::Finding Watchdog::watch_until(Thread& thread, Patience has_run_out) {
    std::uint32_t heard = bell_.rings();
    if (!thread.has_request()) {
        bell_.await_closely(heard, first_look);
    }
    if (thread.has_request()) {
        return Finding::request;
    }
    const auto began = WallClock::now();
    auto last_progress = began;
    auto last_length = thread.silence.length;
    for (;;) {
        heard = bell_.rings();
        reception_.attend();
        if (Bell::stop_signal() != 0 || thread.state == Thread::State::gone) {
            return Finding::interrupted;
        }
        const auto now = WallClock::now();
        const std::optional<Finding> finding = look_at(thread, now - began);
        const bool writes_outside =
            thread.slot != nullptr && thread.slot->activity == protocol::ThreadActivity::writing_outside;
        if (finding && (finding != Finding::blocked || !writes_outside)) {
            return *finding;
        }
        if (has_run_out()) {
            return Finding::silent;
        }
        const bool is_stuck = finding || thread.watch.read().state == State::in_disk_wait;
        if (!is_stuck || std::exchange(last_length, thread.silence.length) != thread.silence.length) {
            last_progress = now;
        } else if (now - last_progress > patience_with_devices) {
            return Finding::blocked;
        }
        bell_.await(heard, std::clamp<WallTime>((now - began) / 2, first_look, rarest_look));
    }
}

Watchdog::Finding Watchdog::watch(Thread& thread) {
    const Finding finding = watch_until(thread, [&] {
        if (!thread.process.trapping && thread.process.uses_adapter) {
            return thread.silence.length > silence_without_probes;
        }
        return thread.silence.length >
               (is_at_waiting_place(thread) ? silence_at_waiting_place : tolerated_silence);
    });
    if (finding != Finding::silent && thread.silence.began) {
        count_as_computing(thread);
    }
    return finding;
}

Watchdog::Finding Watchdog::watch_briefly(Thread& thread) {
    // The first measure may date from before the change, so time is counted from the second.
    auto last = thread.silence.length;
    std::chrono::nanoseconds since{};
    int measures = 0;
    return watch_until(thread, [&] {
        if (std::exchange(last, thread.silence.length) != last && ++measures == 2) {
            since = last;
        }
        return measures > 2 && last - since > time_to_notice;
    });
}

}  // namespace hcasim::host
