#include "exercise.h"

void choose_retries(ibv_qp_attr& attributes) {
    attributes.timeout = 9;  // 4.096 us * 2^9 = 2.1 ms
    attributes.retry_cnt = 7;
    attributes.min_rnr_timer = 12;  // 0.64 ms
    attributes.rnr_retry = 6;       // outlasts 3.8 ms, and unlike 7 gives up on a receiver that is stuck
}
