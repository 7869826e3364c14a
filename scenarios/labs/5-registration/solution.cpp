#include <map>

#include "exercise.h"

namespace {

std::map<void*, ibv_mr*> regions;

bool read_into(ibv_qp* qp, ibv_sge piece, std::uint64_t remote_address, std::uint32_t rkey) {
    ibv_send_wr request{};
    request.opcode = IBV_WR_RDMA_READ;
    request.send_flags = IBV_SEND_SIGNALED;
    request.sg_list = &piece;
    request.num_sge = 1;
    request.wr.rdma = {remote_address, rkey};
    ibv_send_wr* refused = nullptr;
    if (ibv_post_send(qp, &request, &refused) != 0) {
        return false;
    }
    ibv_wc completion{};
    int found = 0;
    while (found == 0) {
        found = ibv_poll_cq(qp->send_cq, 1, &completion);
    }
    return found == 1 && completion.status == IBV_WC_SUCCESS;
}

}  // namespace

bool fetch(ibv_qp* qp, void* destination, std::uint32_t length, std::uint64_t remote_address,
           std::uint32_t rkey) {
    ibv_mr*& region = regions[destination];
    if (region != nullptr && region->length < length) {
        ibv_dereg_mr(region);
        region = nullptr;
    }
    if (region == nullptr) {
        region = ibv_reg_mr(qp->pd, destination, length, IBV_ACCESS_LOCAL_WRITE);
    }
    return region != nullptr &&
           read_into(qp, {reinterpret_cast<std::uintptr_t>(destination), length, region->lkey},
                     remote_address, rkey);
}

void finish() {
    for (const auto& [destination, region] : regions) {
        if (region != nullptr) {
            ibv_dereg_mr(region);
        }
    }
    regions.clear();
}
