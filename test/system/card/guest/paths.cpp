// Attributes that do not suit the port, the peer or the moment.
#include <unistd.h>

#include <functional>

#include "test/system/card/guest/ends.h"

using guest::Ends;
using guest::report;

namespace {

using Spoiler = std::function<void(ibv_qp_attr& near, ibv_qp_attr& far)>;

void run_spoilt(ibv_qp_type type, ibv_wr_opcode opcode, std::uint32_t length, const Spoiler& spoil) {
    Ends ends(type);
    spoil(ends.near.attributes, ends.far.attributes);
    ends.connect();
    if (opcode == IBV_WR_SEND) {
        ends.run_into(ends.request(opcode, length), ends.far.range(8192));
    } else {
        ends.run(ends.request(opcode, length));
    }
}

Spoiler mtus(ibv_mtu near_mtu, ibv_mtu far_mtu) {
    return [=](ibv_qp_attr& near, ibv_qp_attr& far) {
        near.path_mtu = near_mtu;
        far.path_mtu = far_mtu;
    };
}

Spoiler pkey_indexes(std::uint16_t near_index, std::uint16_t far_index) {
    return [=](ibv_qp_attr& near, ibv_qp_attr& far) {
        near.pkey_index = near_index;
        far.pkey_index = far_index;
    };
}

// Nothing lies between the post and the transition, so the doorbell is still on its way.
void post_early(Ends& ends, ibv_qp_state state, unsigned flags) {
    ends.far.go_to(IBV_QPS_RTS);
    ends.near.go_to(state);
    ends.near.buffer[0] = 1;
    ibv_send_wr request = ends.request(IBV_WR_RDMA_WRITE);
    request.send_flags |= flags;
    ends.near.post(request);
    ends.near.go_to(IBV_QPS_RTS);
    report("status", ends.near.status());
    report("arrived", ends.far.buffer[0]);
}

void read_in_bursts(int burst, unsigned flags) {
    Ends ends;
    ends.far.attributes.max_dest_rd_atomic = 8;
    ends.connect();
    std::vector<ibv_send_wr> reads(burst, ends.request(IBV_WR_RDMA_READ, 4096));
    for (int index = 1; index < burst; ++index) {
        reads[index - 1].next = &reads[index];
        reads[index].send_flags |= flags;
    }
    int worst = 0;
    for (int round = 0; round < 3; ++round) {
        ends.near.post(reads[0]);
        for (int index = 0; index < burst; ++index) {
            worst |= ends.near.status();
        }
    }
    report("status", worst);
}

}  // namespace

GUEST_CASE(send_at_4096) {
    run_spoilt(IBV_QPT_RC, IBV_WR_SEND, 4096, mtus(IBV_MTU_4096, IBV_MTU_4096));
}

GUEST_CASE(short_send_at_4096) {
    run_spoilt(IBV_QPT_RC, IBV_WR_SEND, 1024, mtus(IBV_MTU_4096, IBV_MTU_4096));
}

GUEST_CASE(read_at_4096) {
    run_spoilt(IBV_QPT_RC, IBV_WR_RDMA_READ, 4096, mtus(IBV_MTU_4096, IBV_MTU_4096));
}

GUEST_CASE(uc_send_at_4096) {
    run_spoilt(IBV_QPT_UC, IBV_WR_SEND, 4096, mtus(IBV_MTU_4096, IBV_MTU_4096));
}

GUEST_CASE(write_with_larger_mtu) {
    run_spoilt(IBV_QPT_RC, IBV_WR_RDMA_WRITE, 600, mtus(IBV_MTU_1024, IBV_MTU_512));
}

GUEST_CASE(read_with_smaller_mtu) {
    run_spoilt(IBV_QPT_RC, IBV_WR_RDMA_READ, 1024, mtus(IBV_MTU_512, IBV_MTU_1024));
}

GUEST_CASE(uc_send_with_smaller_mtu) {
    run_spoilt(IBV_QPT_UC, IBV_WR_SEND, 2048, mtus(IBV_MTU_512, IBV_MTU_1024));
}

GUEST_CASE(datagram_of_1024) {
    run_spoilt(IBV_QPT_UD, IBV_WR_SEND, 1024, pkey_indexes(0, 0));
}

GUEST_CASE(datagram_of_1025) {
    run_spoilt(IBV_QPT_UD, IBV_WR_SEND, 1025, pkey_indexes(0, 0));
}

GUEST_CASE(empty_pkey_at_sender) {
    run_spoilt(IBV_QPT_RC, IBV_WR_RDMA_WRITE, 8, pkey_indexes(5, 0));
}

GUEST_CASE(empty_pkey_at_both_ends) {
    run_spoilt(IBV_QPT_RC, IBV_WR_RDMA_WRITE, 8, pkey_indexes(1, 1));
}

GUEST_CASE(empty_pkey_at_datagram_receiver) {
    run_spoilt(IBV_QPT_UD, IBV_WR_SEND, 8, pkey_indexes(0, 127));
}

GUEST_CASE(other_qkey) {
    run_spoilt(IBV_QPT_UD, IBV_WR_SEND, 8, [](ibv_qp_attr& /*near*/, ibv_qp_attr& far) { far.qkey = 7; });
}

GUEST_CASE(psn_ahead) {
    run_spoilt(IBV_QPT_RC, IBV_WR_RDMA_WRITE, 8,
               [](ibv_qp_attr& near, ibv_qp_attr& /*far*/) { near.sq_psn = 9; });
}

GUEST_CASE(psn_behind) {
    run_spoilt(IBV_QPT_RC, IBV_WR_RDMA_WRITE, 8,
               [](ibv_qp_attr& /*near*/, ibv_qp_attr& far) { far.rq_psn = 9; });
}

GUEST_CASE(qp_without_rights) {
    run_spoilt(IBV_QPT_RC, IBV_WR_RDMA_WRITE, 8,
               [](ibv_qp_attr& /*near*/, ibv_qp_attr& far) { far.qp_access_flags = 0; });
}

GUEST_CASE(post_in_reset) {
    Ends ends;
    post_early(ends, IBV_QPS_RESET, 0);
}

GUEST_CASE(post_in_init) {
    Ends ends;
    post_early(ends, IBV_QPS_INIT, 0);
}

GUEST_CASE(blueflame_in_rtr) {
    Ends ends;
    post_early(ends, IBV_QPS_RTR, IBV_SEND_INLINE);
}

GUEST_CASE(post_in_rtr_and_flush) {
    Ends ends;
    post_early(ends, IBV_QPS_RTR, 0);
    REQUIRE(kit::move_to(ends.near.qp, IBV_QPS_ERR) == 0);
    report("later_status", ends.near.status());
}

GUEST_CASE(post_and_reset_at_once) {
    Ends ends;
    ends.connect();
    ends.near.post(ends.request(IBV_WR_RDMA_WRITE));
    REQUIRE(kit::move_to(ends.near.qp, IBV_QPS_RESET) == 0);
    report("status", ends.near.status());
}

GUEST_CASE(nine_reads_at_depth_8) {
    read_in_bursts(9, 0);
}

GUEST_CASE(eight_reads_at_depth_8) {
    read_in_bursts(8, 0);
}

GUEST_CASE(fenced_reads_at_depth_8) {
    read_in_bursts(16, IBV_SEND_FENCE);
}

GUEST_CASE(time_to_give_up) {
    Ends ends;
    ends.near.go_to(IBV_QPS_RTS);
    ends.near.post(ends.request(IBV_WR_RDMA_WRITE));
    const std::int64_t posted = guest::now_ns();
    for (ibv_wc completion{}; ibv_poll_cq(ends.near.cq, 1, &completion) == 0;) {
        usleep(10'000);
    }
    report("tenths_of_seconds", (guest::now_ns() - posted) / 100'000'000);
}

GUEST_CASE(write_after_a_second) {
    Ends ends;
    ends.connect();
    sleep(1);
    ends.run(ends.request(IBV_WR_RDMA_WRITE));
}
