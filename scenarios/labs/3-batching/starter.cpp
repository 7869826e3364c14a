#include "exercise.h"

bool write_all(ibv_qp* qp, ibv_send_wr* requests, int count) {
    int posted = 0;
    int completed = 0;
    while (completed < count) {
        // TODO: this tells the adapter of each request, and has it report on each.
        if (posted < count && posted - completed < queue_depth) {
            requests[posted].send_flags |= IBV_SEND_SIGNALED;
            ibv_send_wr* refused = nullptr;
            if (ibv_post_send(qp, &requests[posted], &refused) != 0) {
                return false;
            }
            ++posted;
        }
        ibv_wc completion{};
        const int found = ibv_poll_cq(qp->send_cq, 1, &completion);
        if (found < 0 || completion.status != IBV_WC_SUCCESS) {
            return false;
        }
        completed += found;
    }
    return true;
}
