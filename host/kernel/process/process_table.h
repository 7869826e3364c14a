// The births, execs and deaths of the run's processes and threads.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "host/diagnoses/caveats.h"
#include "host/kernel/node.h"
#include "host/time/futexes.h"

namespace hcasim::host {

using Nodes = std::vector<std::unique_ptr<HostNode>>;

class ProcessTable {
public:
    ProcessTable(ThreadScheduler& scheduler, Futexes& futexes, Nodes& nodes, Caveats& caveats,
                 bool real_clock);

    Process* find(pid_t pid) const;
    // In the order of their births, which unlike that of their pids is always the same.
    std::vector<Process*> all() const;
    bool empty() const { return by_pid_.empty(); }

    // A process that exists, and will greet us. Its first turn is at `start`.
    Process& expect(pid_t pid, int node, const Thread* parent, Time start);
    Thread& add_thread(Process& process, pid_t tid, protocol::Slot* slot, const Thread* creator, Time start);
    // The process has greeted us, for the first time or after an exec.
    void begin_image(Process& process, const protocol::Greeting& greeting, UniqueFd memory_file);
    // Drops what an exec ends. The thread is the one that lives on.
    void end_image(Thread& survivor);
    // Exec lets the parent go on before it has closed the child's descriptors. This waits, in wall time,
    // until the child greets us or shows that it never will.
    static void await_new_image(const Process& process);

    // These wait, in wall time, until the kernel has finished with it, so that others find it gone.
    void end_thread(Thread& thread);
    void end_process(Process& process);
    // The thread has vanished without a word.
    void bury(Thread& thread);
    void bury_the_dead();

    // Frees the records of those that ended. Call it when nothing refers to them.
    void sweep();

    // Called with each process that has ended.
    std::function<void(const Process&)> on_exit;
    Profiler* profiler = nullptr;
    // In seconds since 1970.
    std::int64_t calendar_start = 0;

private:
    void retire(Thread& thread);

    ThreadScheduler& scheduler_;
    Futexes& futexes_;
    Nodes& nodes_;
    Caveats& caveats_;
    bool real_clock_;
    std::vector<std::unique_ptr<Process>> processes_;
    std::map<pid_t, Process*> by_pid_;
    std::uint64_t processes_started_ = 0;
    bool needs_sweep_ = false;
};

}  // namespace hcasim::host
