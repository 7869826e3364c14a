// What a thread that does not run is waiting for.
#pragma once

#include <string>

#include "host/kernel/process/process.h"

namespace hcasim::host {

enum class Wait {
    none,  // it runs, or has a deadline
    polls,
    spins_on_memory,
    futex,
    descriptor,
    child,
    sleeps,  // for ever, or until a signal
};

// A wait that something outside the run could end is no sign of a hang.
enum class OutsideWaits { ignored, counted };

// Unless those are counted, only another thread, or the adapter, can end any wait but `none`.
Wait wait_of(const Thread& thread, OutsideWaits outside = OutsideWaits::ignored);
// Nothing unless all these threads wait. It changes when one of them has got somewhere in between.
std::optional<std::uint64_t> fingerprint_of_waits(const std::vector<Thread*>& threads, OutsideWaits outside,
                                                  std::uint64_t seed = 0);
std::string describe_wait(const Thread& thread);
// If its latest system call names just one.
std::optional<int> awaited_descriptor(const Thread& thread);
// Whether one of its threads may be waiting for a connection.
bool awaits_clients(const Process& process);

}  // namespace hcasim::host
