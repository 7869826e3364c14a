#include <cstdlib>
#include <ctime>

#include "test/system/families/guest/own_writes.h"

GUEST_CASE(driver_writes) {
    const guest::Loopback pair({63, 0});
    guest::time_writes(pair, [&](std::uint32_t /*index*/) {
        pair.near.post(IBV_WR_RDMA_WRITE);
        pair.near.await_success();
    });
}

// Eight QPs add to three words: two on the same line of different pages, and one on another line.
GUEST_CASE(shared_counters) {
    const guest::Loopback pair;
    constexpr int qps = 8;
    constexpr int rounds = 60;
    constexpr std::size_t places[] = {0, 4096, 64};
    ibv_qp* senders[qps];
    for (ibv_qp*& sender : senders) {
        sender = pair.near.make_qp(4, 1);
        ibv_qp* target = pair.far.make_qp(1, 1);
        REQUIRE(kit::bring_up(sender, kit::attributes_towards(pair.near.peer.lid, target->qp_num)) == 0);
        REQUIRE(kit::bring_up(target, kit::attributes_towards(pair.near.peer.lid, sender->qp_num)) == 0);
    }
    std::memset(pair.far.buffer, 0, guest::Endpoint::buffer_size);
    ibv_sge answer{reinterpret_cast<std::uintptr_t>(pair.near.buffer), 8, pair.near.mr->lkey};
    for (int round = 0; round < rounds; ++round) {
        for (int index = 0; index < qps; ++index) {
            ibv_send_wr request = guest::aimed_at(pair.near.peer, IBV_WR_ATOMIC_FETCH_AND_ADD);
            request.sg_list = &answer;
            request.num_sge = 1;
            request.send_flags = IBV_SEND_SIGNALED;
            request.wr.atomic = {pair.near.peer.buffer + places[(round + index) % 3], 1, 0,
                                 pair.near.peer.rkey};
            guest::post_on(senders[index], request);
        }
        for (int index = 0; index < qps; ++index) {
            pair.near.await_success();
        }
    }
    for (const std::size_t place : places) {
        REQUIRE(*reinterpret_cast<const std::uint64_t*>(pair.far.buffer + place) == qps * rounds / 3);
    }
    std::_Exit(0);
}

GUEST_CASE(wall_clock_stamp) {
    const guest::Endpoint end;
    ibv_cq_init_attr_ex wanted{};
    wanted.cqe = 4;
    wanted.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;
    ibv_cq_ex* cq = ibv_create_cq_ex(end.context, &wanted);
    REQUIRE(cq != nullptr);
    ibv_qp* qp = kit::create_qp(end.pd, ibv_cq_ex_to_cq(cq), IBV_QPT_RC, {1, 1, 1, 1, 0});
    REQUIRE(kit::bring_up(qp, kit::attributes_towards(end.address().lid, qp->qp_num)) == 0);
    timespec time{50'000, 500'000'000};
    nanosleep(&time, nullptr);

    ibv_send_wr request = guest::aimed_at(end.address(), IBV_WR_RDMA_WRITE);
    request.send_flags = IBV_SEND_SIGNALED;
    guest::post_on(qp, request);
    ibv_poll_cq_attr options{};
    while (ibv_start_poll(cq, &options) != 0) {
    }
    clock_gettime(CLOCK_REALTIME, &time);
    const auto stamp = static_cast<std::int64_t>(ibv_wc_read_completion_wallclock_ns(cq));
    ibv_end_poll(cq);
    guest::report("age_ns", time.tv_sec * 1'000'000'000 + time.tv_nsec - stamp);
    REQUIRE(ibv_destroy_qp(qp) == 0 && ibv_destroy_cq(ibv_cq_ex_to_cq(cq)) == 0);
}
