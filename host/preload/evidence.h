// Tells the simulator what only a post call knows, for its diagnoses. None of this moves the clock.
#pragma once

#include <infiniband/verbs.h>

#include "host/preload/data_path.h"

namespace hcasim::preload {

// Each takes the request that the provider refused for lack of room.
void note_refusal(const DataPathCall& call, const ibv_send_wr& request);
void note_refusal(const DataPathCall& call, const ibv_recv_wr& request);
// A poll has found something.
void note_completions();

// Under --strict: the first follows each request's send_posted, and the second ends the call.
void lend_buffers(const DataPathCall& call, const ibv_send_wr& request);
void show_lent_buffers();

}  // namespace hcasim::preload
