#include "exercise.h"

void choose_retries(ibv_qp_attr& attributes) {
    // TODO: these suit a fabric that loses nothing, and a receiver that is never late.
    attributes.timeout = 18;
    attributes.retry_cnt = 7;
    attributes.min_rnr_timer = 0;
    attributes.rnr_retry = 0;
}
