// The verbs that programs reach through the extended context, or through an extended CQ.
#pragma once

#include <infiniband/verbs.h>

namespace hcasim::preload {

void watch_extended_verbs(ibv_context& context);

}  // namespace hcasim::preload
