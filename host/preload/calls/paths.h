// Paths at which a node differs from the host, such as its devices, lead into a tree of the simulator's.
#pragma once

#include "host/preload/text.h"

namespace hcasim::preload {

using Path = FixedText<1024>;

// Returns `path` itself, or the place in the tree that stands for it, which is kept in `storage`.
const char* redirect(const char* path, Path& storage);

// Call before reading from a descriptor that is_counter.
void refresh_counter(int number);

}  // namespace hcasim::preload
