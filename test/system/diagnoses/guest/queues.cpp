// Mistakes with queues and their events.
#include <unistd.h>

#include <array>

#include "test/system/diagnoses/guest/side.h"

using guest::report;
using guest::Side;

namespace {

std::uint32_t granted_depth(const Side& side) {
    ibv_qp_attr attributes{};
    ibv_qp_init_attr shape{};
    REQUIRE(ibv_query_qp(side.qp, &attributes, IBV_QP_CAP, &shape) == 0);
    return shape.cap.max_send_wr;
}

void fill_send_queue(const std::string& server, unsigned flags, bool polls) {
    Side side(server);
    ibv_send_wr request = side.request(IBV_WR_RDMA_WRITE);
    request.send_flags = flags;
    std::int64_t posted = 0;
    int error = 0;
    while (side.is_client && (error = side.try_post(request)) == 0) {
        ++posted;
    }
    // The adapter finishes them all, and that frees nothing.
    usleep(10'000);
    REQUIRE(!side.is_client || side.try_post(request) == error);
    if (side.is_client && polls) {
        side.await_success();
        REQUIRE(side.try_post(request) == 0);
    }
    report("error", error);
    report("beyond_grant", posted - granted_depth(side));
    usleep(100);
    side.barrier();
}

void await_event(const Side& side) {
    ibv_cq* cq = nullptr;
    void* context = nullptr;
    REQUIRE(ibv_get_cq_event(side.channel, &cq, &context) == 0);
}

guest::EndpointOptions with_channel() {
    guest::EndpointOptions options;
    options.has_channel = true;
    return options;
}

// The client writes and sleeps on the channel `rounds` times, after arming for the first `arms`.
void use_events(const std::string& server, int arms, int rounds, int solicited_only = 0) {
    const Side side(server, with_channel());
    for (int round = 0; side.is_client && round < rounds; ++round) {
        REQUIRE(round >= arms || ibv_req_notify_cq(side.cq, solicited_only) == 0);
        side.post(IBV_WR_RDMA_WRITE);
        await_event(side);
        side.await_success();
    }
    ibv_ack_cq_events(side.cq, side.is_client ? 1 : 0);
    side.barrier();
}

}  // namespace

GUEST_CASE(never_signals) {
    fill_send_queue(argument, 0, false);
}

GUEST_CASE(never_polls) {
    fill_send_queue(argument, IBV_SEND_SIGNALED, false);
}

GUEST_CASE(fills_and_polls) {
    fill_send_queue(argument, IBV_SEND_SIGNALED, true);
}

GUEST_CASE(retries_without_polling) {
    Side side(argument);
    while (side.is_client) {
        side.try_post(side.request(IBV_WR_RDMA_WRITE));
    }
    side.barrier();
}

GUEST_CASE(too_many_sges) {
    Side side(argument);
    ibv_send_wr request = side.request(IBV_WR_RDMA_WRITE);
    std::array<ibv_sge, 7> pieces{};
    pieces.fill(side.piece);
    request.sg_list = pieces.data();
    request.num_sge = pieces.size();
    report("error", side.is_client ? side.try_post(request) : 0);
}

GUEST_CASE(inline_too_long) {
    Side side(argument);
    ibv_send_wr request = side.request(IBV_WR_RDMA_WRITE, 89);
    request.send_flags |= IBV_SEND_INLINE;
    report("error", side.is_client ? side.try_post(request) : 0);
}

GUEST_CASE(too_many_receives) {
    Side side(argument);
    side.request(IBV_WR_SEND);
    ibv_recv_wr request{5, nullptr, &side.piece, 1};
    ibv_recv_wr* refused = nullptr;
    int error = 0;
    while (side.is_client && (error = ibv_post_recv(side.qp, &request, &refused)) == 0) {
    }
    report("error", error);
}

GUEST_CASE(small_cq) {
    guest::EndpointOptions options;
    options.cq_entries = 3;
    const Side side(argument, options);
    for (int i = 0; side.is_client && i < 8; ++i) {
        side.post(IBV_WR_RDMA_WRITE);
    }
    report("event", side.is_client ? side.next_async_event() : 0);
    usleep(100);
    for (int i = 0; side.is_client && i < 8; ++i) {
        side.await();
    }
    side.barrier();
}

GUEST_CASE(never_arms) {
    use_events(argument, 0, 1);
}

GUEST_CASE(arms_once) {
    use_events(argument, 1, 2);
}

GUEST_CASE(arms_without_polling) {
    const Side side(argument, with_channel());
    if (side.is_client) {
        side.post(IBV_WR_RDMA_WRITE);
        for (int round = 0; round < 2; ++round) {
            REQUIRE(ibv_req_notify_cq(side.cq, 0) == 0);
            await_event(side);
        }
    }
    side.barrier();
}

GUEST_CASE(arms_for_solicited) {
    use_events(argument, 1, 1, 1);
}

GUEST_CASE(acknowledges_one_of_three) {
    use_events(argument, 3, 3);
}

GUEST_CASE(wrong_mask) {
    const Side side(argument);
    ibv_qp* qp = side.make_qp(1, 1);
    ibv_qp_attr attributes{};
    attributes.qp_state = IBV_QPS_RTR;
    const int mask =
        IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_SQ_PSN;
    report("error", side.is_client ? ibv_modify_qp(qp, &attributes, mask) : 0);
    REQUIRE(ibv_destroy_qp(qp) == 0);
}

GUEST_CASE(skips_rtr) {
    const Side side(argument);
    ibv_qp* qp = side.make_qp(1, 1);
    ibv_qp_attr attributes{};
    attributes.qp_state = IBV_QPS_RTS;
    report("error", side.is_client ? ibv_modify_qp(qp, &attributes, IBV_QP_STATE) : 0);
    REQUIRE(ibv_destroy_qp(qp) == 0);
}

// After one that warms the caches: within BlueFlame, inline beyond it, and not inline.
GUEST_CASE(three_paths) {
    guest::EndpointOptions options;
    options.max_inline = 400;
    const Side side(argument, options);
    for (const std::uint32_t size : {8, 208, 209, 500}) {
        const std::int64_t began = guest::now_ns();
        if (side.is_client) {
            side.post(IBV_WR_RDMA_WRITE, 0, size, size <= 400 ? IBV_SEND_INLINE : 0);
            side.await_success();
        }
        report(("ns_" + std::to_string(size)).c_str(), guest::now_ns() - began);
    }
    side.barrier();
}
