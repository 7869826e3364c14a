// Opening, reading, writing and passing on the files that the simulator serves.
#pragma once

#include <sys/socket.h>

#include "host/preload/syscall.h"

namespace hcasim::preload {

// After exec.
void adopt_inherited_files();

// For those among a message's SCM_RIGHTS: before it is sent, if that has failed, and once it has arrived.
void release_files_in(msghdr& message);
void take_back_files_in(msghdr& message);
void adopt_files_in(msghdr& message);

// Call it inside a Hook, after a request that opened a file. `flags` are those of open().
long install_opened_file(int flags);
// Serves read, write, readv or writev.
long transfer_on_served_file(const Syscall& call);

// Call it inside a Hook, before the descriptor is closed. A call that waits for a file keeps it open.
void keep_for_waiting_calls(long number);
// In the child of a fork, which has none of the other threads.
void forget_waiting_calls();

}  // namespace hcasim::preload
