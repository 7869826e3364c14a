#include "exercise.h"

int post_receive(ibv_qp* qp, const ibv_mr* memory, std::uint32_t length, std::uint64_t id) {
    ibv_sge piece{reinterpret_cast<std::uintptr_t>(memory->addr), length, memory->lkey};
    ibv_recv_wr request{};
    request.wr_id = id;
    request.sg_list = &piece;
    request.num_sge = 1;
    ibv_recv_wr* refused = nullptr;
    return ibv_post_recv(qp, &request, &refused);
}

int post_send(ibv_qp* qp, const ibv_mr* memory, std::uint32_t length, std::uint64_t id) {
    ibv_sge piece{reinterpret_cast<std::uintptr_t>(memory->addr), length, memory->lkey};
    ibv_send_wr request{};
    request.wr_id = id;
    request.sg_list = &piece;
    request.num_sge = 1;
    request.opcode = IBV_WR_SEND;
    request.send_flags = IBV_SEND_SIGNALED;
    ibv_send_wr* refused = nullptr;
    return ibv_post_send(qp, &request, &refused);
}
