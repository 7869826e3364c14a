// Senders whose buffers change, rightly and wrongly.
#include <unistd.h>

#include "test/system/pinning/guest/target.h"

using namespace guest;

GUEST_CASE(fills_ring) {
    constexpr std::uint32_t slots = 16;
    constexpr std::uint32_t size = 2048;
    const Loopback link;
    for (std::uint32_t slot = 0; slot < slots; ++slot) {
        std::fill_n(link.near.buffer + slot * size, size, slot + 1);
        link.near.post(IBV_WR_RDMA_WRITE, slot * size, size);
        if (argument == "overrunning" && slot == slots - 1) {
            link.near.buffer[slot * size] = 0;
        }
    }
    for (std::uint32_t slot = 0; slot < slots; ++slot) {
        link.near.await_success();
    }
}

// A READ fills the buffer through another region, and a fenced WRITE passes it on.
GUEST_CASE(forwards_through_two_regions) {
    const Loopback link;
    link.far.buffer[0] = 9;
    ibv_mr* other = ibv_reg_mr(link.near.pd, link.near.buffer, page, kit::all_access);
    ibv_sge piece{reinterpret_cast<std::uint64_t>(link.near.buffer), 8, other->lkey};
    ibv_send_wr fetch = aimed_at(link.near.peer, IBV_WR_RDMA_READ);
    fetch.sg_list = &piece;
    fetch.num_sge = 1;
    post_on(link.near.qp, fetch);
    link.near.post(IBV_WR_RDMA_WRITE, 0, 8, IBV_SEND_FENCE);
    link.near.await_success();
    REQUIRE(link.near.buffer[0] == 9 && ibv_dereg_mr(other) == 0);
}

GUEST_CASE(resets_with_send_outstanding) {
    Loopback link;
    link.near.post(IBV_WR_SEND);  // it finds no receive
    usleep(100);
    for (ibv_qp* qp : {link.near.qp, link.far.qp}) {
        ibv_qp_attr reset{};
        REQUIRE(ibv_modify_qp(qp, &reset, IBV_QP_STATE) == 0);
        REQUIRE(kit::bring_up(qp, kit::attributes_towards(0, 0), IBV_QPS_INIT) == 0);
    }
    link.near.connect(link.far.address());
    link.far.connect(link.near.address());
    link.near.buffer[0] = 1;
    link.near.post(IBV_WR_RDMA_WRITE, 0, 8, IBV_SEND_INLINE);
    link.near.await_success();
}

// Each side writes its next number once the other's shows that the last has arrived.
GUEST_CASE(reuses_after_answer) {
    constexpr std::uint8_t rounds = 100;
    Endpoint end;
    end.meet(argument);
    const std::size_t own = argument.empty() ? 0 : 64;
    const volatile std::uint8_t* theirs = end.buffer + (64 - own);
    for (std::uint8_t round = 1; round <= rounds; ++round) {
        while (*theirs != (argument.empty() ? round : round - 1)) {
        }
        end.buffer[own] = round;
        end.post(IBV_WR_RDMA_WRITE, own);
    }
    for (int round = 0; round < rounds; ++round) {
        end.await_success();
    }
    end.barrier();
}
