// Explains the verbs that fail before they reach the kernel: in libibverbs itself, or in libmlx4.
#pragma once

#include <infiniband/verbs.h>

namespace hcasim::preload {

// For the verbs that a program reaches through the context. The others are replaced by name.
void watch_for_failures(verbs_context& context);

}  // namespace hcasim::preload
