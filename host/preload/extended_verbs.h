// The verbs that programs reach through the extended context, or through an extended CQ.
#pragma once

#include <infiniband/verbs.h>

namespace hcasim::preload {

void watch_extended_verbs(ibv_context& context);

}  // namespace hcasim::preload

extern "C" [[gnu::visibility("default")]] void hcasim_watch_cq(ibv_cq_ex* cq, int command_fd);
