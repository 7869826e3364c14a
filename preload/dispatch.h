#pragma once

#include "preload/syscall.h"

namespace hcasim::preload {

// Carries out one of the program's system calls.
long dispatch(const Syscall& call);

}  // namespace hcasim::preload
