#include "host/time/scheduler.h"

#include <algorithm>

#include "host/kernel/sysfs/core_sets.h"
#include "host/time/timers.h"

namespace hcasim::host {
namespace {

using protocol::CoreMask;
using protocol::wake_on_completion;
using protocol::wake_on_io;
using protocol::wake_on_memory;
using protocol::wake_on_outside;

bool is_watched(const DmaWrite& write, const Thread& thread) {
    if ((thread.wakers & wake_on_completion) != 0 && write.use == MemoryUse::completion_queue) {
        return true;
    }
    if (thread.watches()) {
        const auto& ranges = thread.slot->ranges;
        return std::any_of(ranges.begin(),
                           ranges.begin() + std::min<std::size_t>(thread.slot->range_count, ranges.size()),
                           [&](const protocol::AddressRange& range) {
                               return range.begin < write.address + write.size && write.address < range.end;
                           });
    }
    const auto& words = thread.request.arguments;
    return words[0] == 0 || std::any_of(words.begin(), words.end(), [&](UserAddress word) {
               return word < write.address + write.size && write.address < word + sizeof(std::uint64_t);
           });
}

}  // namespace

ThreadScheduler::ThreadScheduler(const config::Parameters& parameters, model::Cluster& cluster, int nodes)
    : parameters_(parameters),
      cluster_(cluster),
      lookahead_(cluster.lookahead()),
      agenda_(nodes),
      by_node_(nodes),
      alert_(nodes),
      slices_(nodes, TimeSlices(parameters.host.cores, costs().time_slice(),
                                [this](Thread& thread) { make_ready(thread, now()); })),
      horizons_(nodes) {}

void ThreadScheduler::add(Thread& thread) {
    if (!set_affinity(thread, thread.affinity)) {
        CoreMask all;
        all.fill(~std::uint64_t{0});
        set_affinity(thread, all);
    }
    choose_core(thread);
    by_node_[thread.process.node].push_back(&thread);
    thread.is_dormant = true;
    set_dormant(thread, false);
}

void ThreadScheduler::remove(Thread& thread) {
    leave_core(thread);
    thread.cancel();
    set_wakers(thread, 0);
    thread.futex.reset();
    set_dormant(thread, true);
    ready_sets_.forget(thread);
    auto& threads = by_node_[thread.process.node];
    threads.erase(std::remove(threads.begin(), threads.end(), &thread), threads.end());
}

void ThreadScheduler::set_dormant(Thread& thread, bool is_dormant) {
    if (std::exchange(thread.is_dormant, is_dormant) == is_dormant) {
        return;
    }
    std::vector<Thread*>& alert = alert_[thread.process.node];
    if (is_dormant) {
        alert.erase(std::remove(alert.begin(), alert.end(), &thread), alert.end());
    } else {
        alert.push_back(&thread);
    }
}

bool ThreadScheduler::set_affinity(Thread& thread, CoreMask cores) {
    for (auto core = static_cast<std::size_t>(parameters_.host.cores); core < protocol::max_cores; ++core) {
        cores[core / 64] &= ~(std::uint64_t{1} << (core % 64));
    }
    if (cores == CoreMask{}) {
        return false;
    }
    thread.affinity = cores;
    if (!thread.may_use(thread.core)) {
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
        if (thread.may_use(core) && load < least) {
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

bool ThreadScheduler::has_call_to_serve() const {
    return std::any_of(agenda_.begin(), agenda_.end(), [](const Appointment& appointment) {
        return appointment.kind() == Appointment::Kind::request &&
               static_cast<const Thread&>(appointment).request.call != protocol::Call::sync;
    });
}

void ThreadScheduler::set_alarm(Alarm& alarm, int node, Time time) {
    agenda_.put(alarm, Appointment::Kind::alarm, node, std::max(time, now()));
}

void ThreadScheduler::make_ready(Thread& thread, Time time) {
    set_wakers(thread, 0);
    thread.futex.reset();
    thread.state = Thread::State::ready;
    set_dormant(thread, false);
    agenda_.put(thread, Appointment::Kind::turn, thread.process.node, std::max(time, now()));
}

void ThreadScheduler::park(Thread& thread, std::uint32_t wakers, Time deadline) {
    set_wakers(thread, wakers);
    thread.state = Thread::State::parked;
    if (thread.spins()) {
        thread.process.has_spun = true;
        deadline = std::min(deadline, slices_[thread.process.node].end_of_slice(thread));
    } else {
        leave_core(thread);
        thread.has_slept = true;
        const bool has_set = (wakers & protocol::wake_on_ready_set) != 0 && ready_sets_.watches(thread);
        set_dormant(thread, thread.awaited_file == nullptr && (has_set || (wakers & wake_on_io) == 0));
        thread.reply.changed = thread.is_dormant ? 1 : thread.reply.changed;
    }
    const bool missed_something =
        thread.reply.signalled != 0 || (thread.reply.changed != 0 && thread.spins());
    agenda_.put(thread, Appointment::Kind::turn, thread.process.node,
                missed_something ? now() : std::max(deadline, now()));
}

void ThreadScheduler::wake(Thread& thread, Time time) {
    if (thread.state == Thread::State::parked && time < thread.due()) {
        agenda_.put(thread, Appointment::Kind::turn, thread.process.node, time);
        cluster_.pause();
    }
}

// The threads of other processes cannot reach the memory of one that shares none, unless they wake its own.
Time ThreadScheduler::first_rival_of(const Thread& thread) const {
    const int node = thread.process.node;
    if (!thread.keeps_to_itself()) {
        return agenda_.first_time_on(node);
    }
    const Time first_woken = agenda_.first_time_on(node) + costs().wakeup();
    for (const Appointment& appointment : agenda_.of_node(node)) {
        const auto* other = appointment.kind() != Appointment::Kind::alarm
                                ? static_cast<const Thread*>(&appointment)
                                : nullptr;
        const bool has_own_core = other != nullptr && other->core != thread.core &&
                                  (other->state == Thread::State::requesting || other->spins());
        if (!has_own_core || &other->process == &thread.process || appointment.due() >= first_woken) {
            return std::min(appointment.due(), first_woken);
        }
    }
    return std::min(first_woken, never);
}

// While the nodes that could write to a process have never sent, only their threads can change that. And a
// thread that sleeps takes time to wake, be it theirs or its own.
Time ThreadScheduler::first_remote_write(const Thread& thread) const {
    const int node = thread.process.node;
    const std::vector<int>* peers = thread.request.is_counted != 0 ? silent_peers_of(node) : nullptr;
    // Interrupts go to core 0 unless a program asks for another.
    if (peers == nullptr || thread.core == 0 || thread.request.expects_dma != 0 ||
        (!peers->empty() && !thread.keeps_to_itself()) || has_listener(alert_[node], thread)) {
        return now();
    }
    const Time first_woken = std::min(agenda_.first_time(), cluster_.next_event()) + costs().wakeup();
    Time first = std::min(first_woken, never);
    for (const int peer : *peers) {
        // Our own next post, or our next write to a socket, may be what the peer is waiting for.
        const Time reacts = now() + (has_listener(alert_[peer]) ? Time{} : costs().wakeup());
        first = std::min(first, std::min(agenda_.first_time_on(peer), reacts) + cluster_.remote_lookahead());
    }
    return first;
}

void ThreadScheduler::set_horizons(Thread& thread, Time limit) {
    const int node = thread.process.node;
    // For a thread that is not counted, the horizon also decides when a loop is parked.
    const Time from_threads = thread.request.is_counted != 0 ? cluster_.remote_lookahead() : lookahead_;
    const Time first_new_arrival =
        std::min(agenda_.first_time() + from_threads,
                 std::min(agenda_.first_time_on(node), cluster_.next_event()) + lookahead_);
    const Time first_arrival = std::min(cluster_.node(node).next_arrival(), first_new_arrival);
    const Time first_payload = first_remote_write(thread);
    const Time end_of_slice = slices_[node].end_of_slice(thread);
    const Horizons horizons =
        horizons_[node].find(thread, alert_[node],
                             {now(), std::max(first_arrival, first_payload) - Time{1}, first_rival_of(thread),
                              std::min(limit, end_of_slice), lookahead_, costs().cache_transfer()});
    if (horizons.is_coarse) {
        on_overtaking(thread.process);
    }
    thread.unrivalled_until = horizons.neighbours;
    protocol::Slot& slot = *thread.slot;
    slot.gets_only_completions = first_payload > first_arrival ? 1 : 0;
    thread.unwritten_until = first_payload > first_arrival ? first_payload : Time{};
    slot.horizon.store(horizons.calls, std::memory_order_relaxed);
    slot.poll_horizon.store(std::min(horizons.blocks, first_arrival - Time{1}), std::memory_order_relaxed);
    slot.io_horizon.store(std::min({horizons.calls, first_arrival - Time{1}, agenda_.first_time(),
                                    cluster_.next_event() - Time{1}}),
                          std::memory_order_relaxed);
    slot.block_horizon.store(horizons.blocks, std::memory_order_relaxed);
    slot.secluded_horizon = horizons.secluded;
    slot.others_wait_for_core = end_of_slice != never ? 1 : 0;
}

// A thread that is not counted takes no time of its own, so it cannot keep another from a core.
bool ThreadScheduler::claim_core(Thread& thread) {
    TimeSlices& slices = slices_[thread.process.node];
    if (thread.request.is_counted == 0) {
        leave_core(thread);
        return true;
    }
    if (slices.claim(thread, now())) {
        return true;
    }
    make_ready(thread, never);
    thread.reply.changed = 1;
    // A parked loop must find out that its core is wanted, in case it yields.
    for (Thread* other : alert_[thread.process.node]) {
        if (other->watches() && other->slot->others_wait_for_core == 0 &&
            slices.end_of_slice(*other) != never) {
            wake(*other, now());
        }
    }
    return false;
}

bool ThreadScheduler::begin_turn(Thread& thread, Time limit) {
    auto& cores = cluster_.node(thread.process.node).cores();
    const bool shares_core = !slices_[thread.process.node].find_own_core(thread);
    if (const Time free_at = cores[thread.core].start_for(now()); free_at > now()) {
        agenda_.put(thread, shares_core ? Appointment::Kind::overdue_turn : Appointment::Kind::turn,
                    thread.process.node, free_at);
        return false;
    }
    if (thread.spins()) {
        cores[thread.core].count_spinning(now() - thread.clock);
        thread.busy += now() - thread.clock;
        thread.process.busy += now() - thread.clock;
    }
    if (!claim_core(thread)) {
        return false;
    }
    resume_timers(thread.process);
    thread.cancel();
    set_wakers(thread, 0);
    thread.futex.reset();
    thread.state = Thread::State::running;
    set_dormant(thread, false);
    thread.clock = thread.resumed_at = now();
    if (thread.slot == nullptr) {
        return true;
    }
    note_toucher(numa_layout(parameters_.host), thread);
    protocol::Slot& slot = *thread.slot;
    set_horizons(thread, limit);
    slot.clock = slot.resumed_at = now();
    slot.busy = thread.busy;
    slot.process_busy = thread.process.busy;
    slot.core = thread.core;
    slot.others_wait_for_io = io_waiters_ > 0 ? 1 : 0;
    // A crowd of threads that all yield would keep the one whose turn it is from running.
    constexpr std::uint64_t most_changes_between = 3;
    if (thread.last_turn != changes_of_runner_ || changes_of_runner_ == 0) {
        ++changes_of_runner_;
        slot.runs_often =
            changes_of_runner_ - std::exchange(thread.last_turn, changes_of_runner_) <= most_changes_between
                ? 1
                : 0;
    }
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
    if ((thread.request.wakers & protocol::wake_on_ready_set) == 0) {
        ready_sets_.forget(thread);
    }
    if (thread.request.is_counted != 0) {
        // A loop that looks at descriptors may be about to park, and must not miss a change meanwhile.
        set_wakers(thread, thread.slot->idling.wakers & wake_on_io);
    }
    agenda_.put(thread, Appointment::Kind::request, thread.process.node, thread.clock);
}

void ThreadScheduler::memory_written(Process& process, const DmaWrite& write) {
    for (Thread* thread : alert_[process.node]) {
        if (&thread->process != &process) {
            continue;
        }
        thread->reply.changed = 1;
        if (write.use == MemoryUse::payload && thread->state == Thread::State::requesting &&
            now() < std::min(thread->clock, thread->unwritten_until)) {
            on_overtaking(process);
        }
        if (thread->state == Thread::State::silent) {
            cluster_.pause();
        } else if (thread->spins() && is_watched(write, *thread)) {
            // A poller may watch a buffer as well, but most likely a CQE is about to follow.
            const bool is_awaited = write.use == MemoryUse::completion_queue ||
                                    (thread->wakers & wake_on_memory) != 0 || thread->watches();
            wake(*thread, is_awaited ? now() : now() + costs().cache_transfer());
        }
    }
}

// A secluded thread knew nothing of a neighbour that the fabric would wake, or of a signal from another node.
void ThreadScheduler::check_for_overtaking(int node) {
    for (const Thread* thread : alert_[node]) {
        if (thread->state == Thread::State::requesting && thread->request.was_secluded != 0 &&
            now() + costs().cache_transfer() < std::min(thread->clock, thread->unrivalled_until)) {
            on_overtaking(thread->process);
        }
    }
}

// A neighbour has run.
void ThreadScheduler::wake_watcher(Thread& thread, bool may_have_stored) {
    const bool is_disturbed = thread.slot->is_disturbed != 0;
    if (!is_disturbed && (!may_have_stored || (thread.request.wakers & wake_on_memory) == 0)) {
        return;
    }
    thread.reply.changed = 1;
    if (is_disturbed && thread.state == Thread::State::parked) {
        // It looks before the store can be undone, and adds the store's way to its own clock.
        agenda_.put(thread, Appointment::Kind::overdue_turn, thread.process.node, now());
    } else {
        wake(thread, now() + costs().cache_transfer() / 2);
    }
}

void ThreadScheduler::thread_ran(const Thread& thread) {
    const protocol::Request& request = thread.request;
    const bool progressed = request.progressed != 0;
    // A spinner on memory is known to have stored nothing. Of a poller we know only that it found nothing.
    const bool may_have_stored =
        progressed || request.computed != 0 ||
        (request.is_counted == 0 && request.spinning != 0 && request.wakers != wake_on_memory);
    if (request.computed != 0) {
        check_for_overtaking(thread.process.node);
    }
    for (Thread* other : alert_[thread.process.node]) {
        if (other == &thread) {
            continue;
        }
        const bool is_sibling = &other->process == &thread.process;
        if (other->request.is_counted != 0 && (other->request.wakers & protocol::wake_on_watched) != 0) {
            wake_watcher(*other, may_have_stored);
        } else if ((may_have_stored && other->wakers == wake_on_memory) ||
                   (progressed && (is_sibling || (other->wakers & wake_on_memory) != 0))) {
            other->reply.changed = 1;
            if (other->spins()) {
                wake(*other, now() + costs().cache_transfer());
            }
        }
    }
}

void ThreadScheduler::thread_ended(Process& process) {
    for (const auto& thread : process.threads) {
        if (thread->watches()) {
            wake(*thread, now());
        }
    }
}

void ThreadScheduler::descriptors_changed(int node) {
    const int first = node == any_node ? 0 : node;
    const int end = node == any_node ? nodes() : node + 1;
    for (int index = first; index < end && io_waiters_ > 0; ++index) {
        for (Thread* thread : alert_[index]) {
            wake_for_io(*thread);
        }
    }
    for (Thread* thread : ready_sets_.ready()) {
        wake_for_io(*thread);
    }
}

// It has left the sets without a trace, and a thread that waits for it must find that out.
void ThreadScheduler::descriptor_closed(const Process& process) {
    for (const auto& thread : process.threads) {
        wake_for_io(*thread);
    }
}

void ThreadScheduler::wake_for_io(Thread& thread) {
    if ((thread.wakers & wake_on_io) != 0) {
        thread.reply.changed = 1;
        wake(thread, thread.spins() ? now() : now() + costs().wakeup());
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
