// Decides, in simulated time alone, when each thread runs next and how far it may run ahead of the model.
#pragma once

#include <functional>
#include <vector>

#include "hcasim/cluster.h"
#include "hcasim/parameters.h"
#include "host/cpu/core_costs.h"
#include "host/kernel/process/process.h"
#include "host/memory/bus_memory.h"
#include "host/time/agenda.h"
#include "host/time/horizons.h"
#include "host/time/ready_sets.h"
#include "host/time/time_slices.h"

namespace hcasim::host {

class ThreadScheduler {
public:
    static constexpr int any_node = -1;

    ThreadScheduler(const config::Parameters& parameters, model::Cluster& cluster, int nodes);

    ReadySets& ready_sets() { return ready_sets_; }
    Agenda& agenda() { return agenda_; }
    Time now() const { return cluster_.now(); }
    CoreCosts costs() const { return CoreCosts(parameters_); }
    const std::vector<Thread*>& threads_on(int node) const { return by_node_[node]; }
    int nodes() const { return static_cast<int>(by_node_.size()); }

    // A thread is added to its process's node, on the least used of the cores that it may use.
    void add(Thread& thread);
    void remove(Thread& thread);
    // Returns false if the node has none of these cores.
    bool set_affinity(Thread& thread, protocol::CoreMask cores);

    void set_alarm(Alarm& alarm, int node, Time time);
    void make_ready(Thread& thread, Time time);
    void park(Thread& thread, std::uint32_t wakers, Time deadline);
    void wake(Thread& thread, Time time);
    void yield(const Thread& thread) { slices_[thread.process.node].yield(thread, now()); }
    void leave_core(const Thread& thread) { slices_[thread.process.node].release(thread, now()); }

    // Fills in the thread's slot for its turn, in which it runs no further than `limit` unasked.
    // Returns false, and puts the turn off, if its core is busy.
    bool begin_turn(Thread& thread, Time limit);
    // The thread has run up to its clock.
    void end_turn(Thread& thread);
    void queue_request(Thread& thread);

    // The nodes whose QPs lead to this one. Nothing if any of them has ever sent, or if it is among them
    // itself.
    std::function<const std::vector<int>*(int node)> silent_peers_of = [](int) { return nullptr; };

    // What may end a wait.
    void memory_written(Process& process, const DmaWrite& write);
    void thread_ran(const Thread& thread);
    // The kernel has cleared the word that says that the thread lives.
    void thread_ended(Process& process);
    void descriptors_changed(int node = any_node);
    void descriptor_closed(const Process& process);
    void child_changed(Process& parent);
    void signal_sent(Process& process);

    // Called when a thread has run so far past another that a store between them may be seen at the wrong
    // time.
    std::function<void(const Process&)> on_overtaking = [](const Process&) {};
    // Something that the node's threads could notice has happened now.
    void check_for_overtaking(int node);

    // From now on a program may join at any moment, so the whole fabric waits for the outside.
    void await_newcomers() { awaits_newcomers_ = true; }
    bool awaits_newcomers() const { return awaits_newcomers_; }
    // No thread is about to run, so none has been woken and none has yet to announce a write.
    bool is_in_lull() const { return agenda_.first_time() > now() + costs().wakeup(); }
    bool has_call_to_serve() const;
    bool anyone_waits_for_outside() const { return outside_waiters_ > 0 || awaits_newcomers_; }

private:
    void set_wakers(Thread& thread, std::uint32_t wakers);
    void set_dormant(Thread& thread, bool is_dormant);
    void wake_for_io(Thread& thread);
    Time first_rival_of(const Thread& thread) const;
    Time first_remote_write(const Thread& thread) const;
    void choose_core(Thread& thread);
    void wake_watcher(Thread& thread, bool may_have_stored);
    bool claim_core(Thread& thread);
    void set_horizons(Thread& thread, Time limit);

    const config::Parameters& parameters_;
    model::Cluster& cluster_;
    Time lookahead_;
    Agenda agenda_;
    std::vector<std::vector<Thread*>> by_node_;
    // Those that are not dormant. A dormant thread sleeps, and minds neither memory nor any but its own
    // descriptors.
    std::vector<std::vector<Thread*>> alert_;
    ReadySets ready_sets_;
    std::vector<TimeSlices> slices_;
    std::vector<HorizonFinder> horizons_;
    std::uint64_t changes_of_runner_ = 0;
    int io_waiters_ = 0;
    int outside_waiters_ = 0;
    bool awaits_newcomers_ = false;
};

}  // namespace hcasim::host
