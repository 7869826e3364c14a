#include "exercise.h"

bool write_all(ibv_qp* qp, ibv_send_wr* requests, int count) {
    // Well under the queue's depth, so that the adapter has work while a completion is on its way.
    constexpr int batch = 16;
    int posted = 0;
    int completed = 0;
    while (completed < count) {
        const int end = posted + batch < count ? posted + batch : count;
        if (posted < count && end - completed <= queue_depth) {
            for (int index = posted; index + 1 < end; ++index) {
                requests[index].next = &requests[index + 1];
            }
            requests[end - 1].send_flags |= IBV_SEND_SIGNALED;
            ibv_send_wr* refused = nullptr;
            if (ibv_post_send(qp, &requests[posted], &refused) != 0) {
                return false;
            }
            posted = end;
        }
        ibv_wc completion{};
        const int found = ibv_poll_cq(qp->send_cq, 1, &completion);
        if (found < 0 || completion.status != IBV_WC_SUCCESS) {
            return false;
        }
        if (found == 1) {
            // A queue completes in order, so this vouches for all before it.
            completed = static_cast<int>(completion.wr_id) + 1;
        }
    }
    return true;
}
