#pragma once

#include <infiniband/verbs.h>

// Sets timeout, retry_cnt, min_rnr_timer and rnr_retry, which both ends then give to ibv_modify_qp.
void choose_retries(ibv_qp_attr& attributes);
