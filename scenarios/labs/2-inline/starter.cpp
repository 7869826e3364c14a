#include "exercise.h"

std::uint32_t inline_bytes_wanted() {
    return 0;  // TODO
}

int post_write(ibv_qp* qp, [[maybe_unused]] const ibv_qp_cap& granted, ibv_send_wr request) {
    // TODO: put the data into the WQE when that pays.
    ibv_send_wr* refused = nullptr;
    return ibv_post_send(qp, &request, &refused);
}
