#pragma once

#include <infiniband/verbs.h>

// Called once, before the first message. The CQ has a completion channel, cq->channel. Returns 0 or an error
// number.
int prepare(ibv_cq* cq);

// Waits for at least one completion, and returns how many it has stored, or -1.
int collect(ibv_cq* cq, ibv_wc* completions, int capacity);
