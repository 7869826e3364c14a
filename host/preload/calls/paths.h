// Paths at which a node differs from the host, such as its devices, lead into a tree of the simulator's.
#pragma once

#include "host/preload/calls/path_walk.h"
#include "host/preload/syscall.h"

namespace hcasim::preload {

// Returns `path` itself, or the place on the host that stands for it, which is kept in `storage`.
const char* redirect(const char* path, PathText& storage);

// Call before reading from a descriptor that is_counter.
void refresh_counter(int number);

long call_openat2(const Syscall& call);
long call_getcwd(const Syscall& call);
long call_fstatfs(const Syscall& call);

}  // namespace hcasim::preload
