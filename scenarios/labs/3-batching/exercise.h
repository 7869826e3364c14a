#pragma once

#include <infiniband/verbs.h>

inline constexpr int queue_depth = 128;

// Posts the requests in order, and returns true once all are known to be complete, or false if one fails.
// They are small inline WRITEs, neither signalled nor chained, and each has its index as its wr_id. You may
// change them.
bool write_all(ibv_qp* qp, ibv_send_wr* requests, int count);
