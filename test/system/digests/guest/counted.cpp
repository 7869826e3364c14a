// Sets up what the workload in counted.S needs.
#include <cstring>
#include <ctime>

#include "test/system/digests/guest/rank.h"

using namespace guest;

#if defined(__x86_64__)

struct CountedWork {
    timespec start;
    decltype(ibv_context_ops::post_send) post;
    ibv_qp* qp;
    ibv_send_wr* request;
    decltype(ibv_context_ops::poll_cq) poll;
    ibv_cq* cq;
    std::uint8_t* buffer;
    std::uint8_t* landing;
    void* (*copy)(void*, const void*, std::size_t);
};

extern "C" [[noreturn]] void counted_workload(const CountedWork* work);

GUEST_CASE(counted) {
    pin_to_core(4);
    const Loopback ends;
    const Endpoint& near = ends.near;
    near.buffer[0] = 1;
    ibv_sge piece{reinterpret_cast<std::uint64_t>(near.buffer), 8, near.mr->lkey};
    ibv_send_wr request = aimed_at(near.peer, IBV_WR_RDMA_WRITE);
    request.sg_list = &piece;
    request.num_sge = 1;
    request.send_flags = IBV_SEND_SIGNALED;
    const ibv_context_ops& verbs = near.context->ops;
    const CountedWork work{{starting_line_ns / 1'000'000'000, 0},
                           verbs.post_send,
                           near.qp,
                           &request,
                           verbs.poll_cq,
                           near.cq,
                           near.buffer,
                           ends.far.buffer,
                           std::memcpy};
    counted_workload(&work);
}

#endif
