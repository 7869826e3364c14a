#pragma once

#include "host/preload/syscall.h"

namespace hcasim::preload {

// Carries out one of the program's system calls.
long dispatch(const Syscall& call);

// The same, but may return restart_call.
long dispatch_once(const Syscall& call);

}  // namespace hcasim::preload
