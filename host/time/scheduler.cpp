#include "host/time/scheduler.h"

#include <algorithm>

#include "host/kernel/sysfs/core_sets.h"

namespace hcasim::host {
namespace {

using protocol::CoreMask;
using protocol::wake_on_completion;
using protocol::wake_on_io;
using protocol::wake_on_memory;
using protocol::wake_on_outside;

bool spins(const Thread& thread) {
    return (thread.wakers & (wake_on_completion | wake_on_memory)) != 0;
}

// It makes no call by which we could tell when a store reaches it.
bool only_loads(const Thread& thread) {
    return thread.wakers == wake_on_memory || thread.state == Thread::State::silent;
}

bool is_watched(const DmaWrite& write, const Thread& thread) {
    const auto& words = thread.request.arguments;
    if (words[0] == 0 ||
        ((thread.wakers & wake_on_completion) != 0 && write.use == MemoryUse::completion_queue)) {
        return true;
    }
    return std::any_of(words.begin(), words.end(), [&](UserAddress word) {
        return word < write.address + write.size && write.address < word + sizeof(std::uint64_t);
    });
}

bool has_core(const CoreMask& cores, std::int64_t core) {
    return (cores[core / 64] >> (core % 64) & 1) != 0;
}

}  // namespace

ThreadScheduler::ThreadScheduler(const config::Parameters& parameters, model::Cluster& cluster, int nodes)
    : parameters_(parameters),
      cluster_(cluster),
      lookahead_(cluster.lookahead()),
      agenda_(nodes),
      by_node_(nodes) {}

void ThreadScheduler::add(Thread& thread) {
    if (!set_affinity(thread, thread.affinity)) {
        CoreMask all;
        all.fill(~std::uint64_t{0});
        set_affinity(thread, all);
    }
    choose_core(thread);
    by_node_[thread.process.node].push_back(&thread);
}

void ThreadScheduler::remove(Thread& thread) {
    thread.cancel();
    set_wakers(thread, 0);
    thread.futex.reset();
    auto& threads = by_node_[thread.process.node];
    threads.erase(std::remove(threads.begin(), threads.end(), &thread), threads.end());
}

bool ThreadScheduler::set_affinity(Thread& thread, CoreMask cores) {
    for (auto core = static_cast<std::size_t>(parameters_.host.cores); core < protocol::max_cores; ++core) {
        cores[core / 64] &= ~(std::uint64_t{1} << (core % 64));
    }
    if (cores == CoreMask{}) {
        return false;
    }
    thread.affinity = cores;
    if (!has_core(cores, thread.core)) {
        choose_core(thread);
    }
    return true;
}

void ThreadScheduler::choose_core(Thread& thread) {
    const auto& others = by_node_[thread.process.node];
    auto least = static_cast<std::ptrdiff_t>(others.size()) + 1;
    // Core 0 comes last, as the first interrupt vectors go there.
    for (std::int64_t i = 1; i <= parameters_.host.cores && least > 0; ++i) {
        const auto core = static_cast<int>(i % parameters_.host.cores);
        const auto load = std::count_if(others.begin(), others.end(), [&](const Thread* other) {
            return other != &thread && other->core == core;
        });
        if (has_core(thread.affinity, core) && load < least) {
            least = load;
            thread.core = core;
        }
    }
}

void ThreadScheduler::set_wakers(Thread& thread, std::uint32_t wakers) {
    const auto change = [&](protocol::Waker waker) {
        return static_cast<int>((wakers & waker) != 0) - static_cast<int>((thread.wakers & waker) != 0);
    };
    io_waiters_ += change(wake_on_io);
    outside_waiters_ += change(wake_on_outside);
    thread.wakers = wakers;
}

void ThreadScheduler::set_alarm(Alarm& alarm, int node, Time time) {
    agenda_.put(alarm, Appointment::Kind::alarm, node, std::max(time, now()));
}

void ThreadScheduler::make_ready(Thread& thread, Time time) {
    set_wakers(thread, 0);
    thread.futex.reset();
    thread.state = Thread::State::ready;
    agenda_.put(thread, Appointment::Kind::turn, thread.process.node, std::max(time, now()));
}

void ThreadScheduler::park(Thread& thread, std::uint32_t wakers, Time deadline) {
    set_wakers(thread, wakers);
    thread.state = Thread::State::parked;
    const bool missed_something = thread.reply.signalled != 0 || (thread.reply.changed != 0 && spins(thread));
    agenda_.put(thread, Appointment::Kind::turn, thread.process.node,
                missed_something ? now() : std::max(deadline, now()));
}

void ThreadScheduler::wake(Thread& thread, Time time) {
    if (thread.state == Thread::State::parked && time < thread.due()) {
        agenda_.put(thread, Appointment::Kind::turn, thread.process.node, time);
        cluster_.pause();
    }
}

Time ThreadScheduler::memory_horizon(const Thread& thread) const {
    const int node = thread.process.node;
    const Time first_cause = std::min(agenda_.first_time(), cluster_.next_event());
    Time horizon = std::min(std::min(cluster_.node(node).next_arrival(), first_cause + lookahead_) - Time{1},
                            agenda_.first_time_on(node));
    // A parked neighbour may be waiting for one of this thread's stores, which we see only at a hand-off.
    for (const Thread* other : by_node_[node]) {
        if (only_loads(*other)) {
            return now() - Time{1};
        }
        if (spins(*other) && &other->process == &thread.process) {
            horizon = std::min(horizon, now() + lookahead_);
        }
    }
    return horizon;
}

bool ThreadScheduler::begin_turn(Thread& thread, Time limit) {
    model::Core& core = cluster_.node(thread.process.node).cores()[thread.core];
    if (core.start_for(now()) > now()) {
        agenda_.put(thread, Appointment::Kind::turn, thread.process.node, core.start_for(now()));
        return false;
    }
    if (spins(thread)) {
        core.count_spinning(now() - thread.clock);
        thread.busy += now() - thread.clock;
        thread.process.busy += now() - thread.clock;
    }
    thread.cancel();
    set_wakers(thread, 0);
    thread.futex.reset();
    thread.state = Thread::State::running;
    thread.clock = thread.resumed_at = now();
    if (thread.slot == nullptr) {
        return true;
    }
    note_toucher(numa_layout(parameters_.host), thread);
    protocol::Slot& slot = *thread.slot;
    const Time horizon = std::min(memory_horizon(thread), limit);
    slot.horizon.store(horizon, std::memory_order_relaxed);
    slot.io_horizon.store(std::min({horizon, agenda_.first_time(), cluster_.next_event() - Time{1}}),
                          std::memory_order_relaxed);
    slot.clock = slot.resumed_at = now();
    slot.busy = thread.busy;
    slot.process_busy = thread.process.busy;
    slot.core = thread.core;
    slot.others_wait_for_io = io_waiters_ > 0 ? 1 : 0;
    // A crowd of threads that all yield would keep the one whose turn it is from running.
    constexpr std::uint64_t most_turns_between = 4;
    ++turns_;
    slot.runs_often = turns_ - std::exchange(thread.last_turn, turns_) <= most_turns_between ? 1 : 0;
    slot.loose.store(0, std::memory_order_relaxed);
    slot.reply = std::exchange(thread.reply, {});
    return true;
}

void ThreadScheduler::end_turn(Thread& thread) {
    cluster_.node(thread.process.node).cores()[thread.core].run_thread(thread.resumed_at, thread.clock);
    thread.busy += thread.clock - thread.resumed_at;
    thread.process.busy += thread.clock - thread.resumed_at;
    thread.resumed_at = thread.clock;
}

void ThreadScheduler::queue_request(Thread& thread) {
    thread.state = Thread::State::requesting;
    agenda_.put(thread, Appointment::Kind::request, thread.process.node, thread.clock);
}

void ThreadScheduler::memory_written(Process& process, const DmaWrite& write) {
    for (const auto& thread : process.threads) {
        thread->reply.changed = 1;
        if (thread->state == Thread::State::silent) {
            cluster_.pause();
        } else if (spins(*thread) && is_watched(write, *thread)) {
            // A poller may watch a buffer as well, but most likely a CQE is about to follow.
            const bool is_awaited =
                write.use == MemoryUse::completion_queue || (thread->wakers & wake_on_memory) != 0;
            wake(*thread, is_awaited ? now() : now() + costs().cache_transfer());
        }
    }
}

void ThreadScheduler::thread_ran(const Thread& thread) {
    const protocol::Request& request = thread.request;
    const bool progressed = request.progressed != 0;
    // A spinner on memory is known to have stored nothing. Of a poller we know only that it found nothing.
    if (!progressed && (request.spinning == 0 || request.wakers == wake_on_memory)) {
        return;
    }
    for (Thread* other : by_node_[thread.process.node]) {
        const bool shares_memory =
            &other->process == &thread.process || (other->wakers & wake_on_memory) != 0;
        if (other != &thread && (other->wakers == wake_on_memory || (progressed && shares_memory))) {
            other->reply.changed = 1;
            if (spins(*other)) {
                wake(*other, now() + costs().cache_transfer());
            }
        }
    }
}

void ThreadScheduler::descriptors_changed(int node) {
    const int first = node == any_node ? 0 : node;
    const int end = node == any_node ? nodes() : node + 1;
    for (int index = first; index < end && io_waiters_ > 0; ++index) {
        for (Thread* thread : by_node_[index]) {
            if ((thread->wakers & wake_on_io) != 0) {
                thread->reply.changed = 1;
                wake(*thread, spins(*thread) ? now() : now() + costs().wakeup());
            }
        }
    }
}

void ThreadScheduler::child_changed(Process& parent) {
    for (const auto& thread : parent.threads) {
        thread->reply.changed = 1;
    }
    // SIGCHLD, which also ends a wait for the child.
    signal_sent(parent);
}

void ThreadScheduler::signal_sent(Process& process) {
    for (const auto& thread : process.threads) {
        thread->reply.signalled = 1;
        if (thread->futex) {
            thread->futex.reset();
            thread->reply.value = -EINTR;
        }
        wake(*thread, now());
    }
}

}  // namespace hcasim::host
