#include <algorithm>

#include "exercise.h"

std::uint32_t inline_bytes_wanted() {
    // With its headers, so much still fits the BlueFlame buffer.
    return 192;
}

int post_write(ibv_qp* qp, const ibv_qp_cap& granted, ibv_send_wr request) {
    if (request.sg_list->length <= std::min(inline_bytes_wanted(), granted.max_inline_data)) {
        request.send_flags |= IBV_SEND_INLINE;
    }
    ibv_send_wr* refused = nullptr;
    return ibv_post_send(qp, &request, &refused);
}
