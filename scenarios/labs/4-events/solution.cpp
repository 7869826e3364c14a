#include "exercise.h"

int prepare(ibv_cq* cq) {
    ibv_modify_cq_attr change{};
    change.attr_mask = IBV_CQ_ATTR_MODERATE;
    change.moderate.cq_count = 8;
    change.moderate.cq_period = 200;  // microseconds
    return ibv_modify_cq(cq, &change);
}

int collect(ibv_cq* cq, ibv_wc* completions, int capacity) {
    for (bool is_armed = false;; is_armed = !is_armed) {
        // Before arming, as waiting completions would raise an event; and after, for one that came in
        // between.
        if (const int found = ibv_poll_cq(cq, capacity, completions); found != 0) {
            return found;
        }
        if (is_armed) {
            void* context = nullptr;
            if (ibv_get_cq_event(cq->channel, &cq, &context) != 0) {
                return -1;
            }
            ibv_ack_cq_events(cq, 1);
        } else if (ibv_req_notify_cq(cq, 0) != 0) {
            return -1;
        }
    }
}
