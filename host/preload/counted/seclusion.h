// Threads that compute on different nodes would hand the baton over every few hundred nanoseconds, in case
// one of them sent something. But the fabric reaches a program only through its registered memory. So that is
// locked away for a while, and the thread runs on until it touches it, makes a call, or has had its time.
#pragma once

namespace hcasim::preload {

// Hands the baton over, and comes back secluded if that is possible and worth while.
void seclude();
bool is_secluded();
bool has_locked_regions();
// Enough to let a faulting access be made again.
void unlock_regions();
void end_seclusion();

}  // namespace hcasim::preload
