// Serves the requests of threads, at the simulated time of each.
#pragma once

#include "host/kernel/process/process_table.h"
#include "host/kernel/process/travelling_files.h"

namespace hcasim::host {

class Services {
public:
    Services(const config::Parameters& parameters, ThreadScheduler& scheduler, Futexes& futexes,
             ProcessTable& processes, Nodes& nodes, std::vector<std::unique_ptr<BusMemory>>& memories,
             Caveats& caveats);

    // Leaves the thread ready, parked or gone.
    void serve(Thread& thread);

    // Called when a program begins to listen for connections.
    std::function<void(int node, int port)> on_listening;

private:
    // Each returns the value of the reply.
    std::int64_t answer(Thread& thread);
    std::int64_t answer_on_process(Thread& thread);
    std::int64_t answer_on_file(Thread& thread);
    std::int64_t answer_on_affinity(Thread& thread);

    // Null if the run has no such thread.
    Thread* thread_numbered(std::int64_t tid) const;
    std::int64_t tell_cpu_time(Thread& thread) const;
    void note_signal(pid_t pid);
    void offer(Thread& thread, std::shared_ptr<File> file);

    const config::Parameters& parameters_;
    ThreadScheduler& scheduler_;
    Futexes& futexes_;
    ProcessTable& processes_;
    Nodes& nodes_;
    std::vector<std::unique_ptr<BusMemory>>& memories_;
    Caveats& caveats_;
    FilesInFlight files_in_flight_;
};

}  // namespace hcasim::host
