#pragma once

#include "host/preload/syscall.h"

namespace hcasim::preload {

// Carries out one of the program's system calls.
long dispatch(const Syscall& call);

// The two halves of that. The second may return restart_call.
void note_system_call(const Syscall& call);
long dispatch_once(const Syscall& call);

}  // namespace hcasim::preload
