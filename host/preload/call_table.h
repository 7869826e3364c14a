// The table of system calls. Whatever it does not list goes to the kernel, and takes no simulated time.
#pragma once

#include "host/preload/syscall.h"

namespace hcasim::preload {

CallHandler handler_for(long number);
// If not, a watcher of files cannot care about the call.
bool may_touch_files(long number);

}  // namespace hcasim::preload
