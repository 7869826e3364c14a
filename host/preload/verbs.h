#pragma once

#include <infiniband/verbs.h>

namespace hcasim::preload {

// Wraps the data path of a context that has just been opened, unless it is null or not a simulated adapter's.
void watch_context(ibv_context* context);

}  // namespace hcasim::preload
