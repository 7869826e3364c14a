// What a thread that does not run is waiting for.
#pragma once

#include <string>

#include "host/kernel/process/process.h"

namespace hcasim::host {

enum class Wait {
    none,  // it runs, or has a deadline, or waits for something outside the run
    polls,
    spins_on_memory,
    futex,
    descriptor,
    child,
    sleeps,  // for ever, or until a signal
};

// Only another thread, or the adapter, can end any wait but `none`.
Wait wait_of(const Thread& thread);
std::string describe_wait(const Thread& thread);
// If its latest system call names just one.
std::optional<int> awaited_descriptor(const Thread& thread);
// Whether one of its threads may be waiting for a connection.
bool awaits_clients(const Process& process);

}  // namespace hcasim::host
