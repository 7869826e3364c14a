// Workloads in which requests meet each other, threads, interrupts or faults.
#include <semaphore.h>

#include <array>
#include <thread>

#include "test/system/digests/guest/rank.h"

namespace {

using namespace guest;

// One list, of which only the last request is signalled.
void post_list(Rank& rank, ibv_qp* qp, ibv_wr_opcode opcode, std::uint32_t size, int pieces) {
    std::array<ibv_send_wr, 8> list{};
    list.fill(rank.request(opcode, size));
    std::array<ibv_sge, 4> gathered{};
    for (std::size_t index = 0; index < gathered.size(); ++index) {
        gathered[index] = {list[0].sg_list->addr + index * 8192, size, rank.mr->lkey};
    }
    for (ibv_send_wr& request : list) {
        request.sg_list = gathered.data();
        request.num_sge = pieces;
        request.next = &request == &list.back() ? nullptr : &request + 1;
        request.send_flags = request.next == nullptr ? IBV_SEND_SIGNALED : 0;
    }
    post_on(qp, list.front());
}

void await_event(const Rank& rank, int solicited_only) {
    ibv_cq* cq = nullptr;
    void* context = nullptr;
    REQUIRE(ibv_req_notify_cq(rank.cq, solicited_only) == 0 &&
            ibv_get_cq_event(rank.channel, &cq, &context) == 0);
    ibv_ack_cq_events(cq, 1);
}

}  // namespace

// Both ways at once, on QPs that share a receive queue and a small CQ.
GUEST_CASE(streams) {
    EndpointOptions options;
    options.cq_entries = 63;
    Rank rank(argument, options);
    ibv_srq_init_attr shape{nullptr, {127, 1, 0}};
    ibv_srq* srq = ibv_create_srq(rank.pd, &shape);
    REQUIRE(srq);
    std::array<ibv_qp*, 3> qps{};
    for (ibv_qp*& qp : qps) {
        qp = rank.connected_qp(IBV_QPT_RC, srq);
    }
    rank.stock(srq, 72);
    await_line();
    for (const std::uint32_t size : {16, 700, 3000}) {
        for (ibv_qp* qp : qps) {
            post_list(rank, qp, IBV_WR_SEND, size, 1);
            post_list(rank, qp, IBV_WR_RDMA_WRITE, size / 2, 3);
        }
        rank.await_successes(static_cast<int>(qps.size()) * (8 + 2));
    }
    for (int posted = 0; posted < 20; ++posted) {
        rank.post(IBV_WR_RDMA_WRITE, 0, 8, IBV_SEND_INLINE);
    }
    rank.await_successes(20);
    finish();
}

// The partner sleeps until any completion, until a solicited one, and until four have gathered.
GUEST_CASE(events) {
    EndpointOptions options;
    options.has_channel = true;
    Rank rank(argument, options);
    rank.stock(rank.qp, 12);
    for (int round = 0; round < 3; ++round) {
        ibv_modify_cq_attr moderation{IBV_CQ_ATTR_MODERATE, {4, 50}};
        REQUIRE(round < 2 || ibv_modify_cq(rank.cq, &moderation) == 0);
        await_line(round * 200'000);
        for (int posted = 0; posted < 4 && rank.leads(); ++posted) {
            rank.post(IBV_WR_SEND, 0, 64, posted == 2 ? IBV_SEND_SOLICITED : 0);
        }
        await_event(rank, round == 1 && !rank.leads() ? 1 : 0);
        rank.await_successes(4);
    }
    finish();
}

// Run under packet loss. The partner is also late with its receives.
GUEST_CASE(retries) {
    Rank rank(argument);
    await_line(rank.leads() ? 0 : 30'000);
    rank.receive_on(rank.qp, 10);
    for (int round = 0; round < 10 && rank.leads(); ++round) {
        for (const ibv_wr_opcode opcode : {IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
            post_on(rank.qp, rank.request(opcode, 5000));
        }
        rank.await_successes(3);
    }
    finish();
}

// A CQ grows and a QP goes while writes are in flight. Then a QP fails, and flushes what comes afterwards.
GUEST_CASE(errors) {
    Rank rank(argument);
    ibv_qp* doomed = rank.connected_qp(IBV_QPT_UC);
    rank.stock(rank.qp, 18);
    await_line();
    for (int posted = 0; posted < 16 && rank.leads(); ++posted) {
        post_on(rank.qp, rank.request(IBV_WR_SEND, 4000));
    }
    rank.await_successes(3);
    REQUIRE(ibv_resize_cq(rank.cq, 3000) == 0);
    rank.await_successes(13);

    await_line(rank.leads() ? 400'000 : 408'000);
    if (rank.leads()) {
        post_on(doomed, rank.request(IBV_WR_RDMA_WRITE, Rank::buffer_size));
        rank.await_successes(1);
    }
    REQUIRE(ibv_destroy_qp(doomed) == 0);

    await_line(800'000);
    if (rank.leads()) {
        rank.peer.rkey ^= 0xff00;
        rank.post(IBV_WR_RDMA_WRITE);
        REQUIRE(rank.await_status() == IBV_WC_REM_ACCESS_ERR);
    }
    const auto await_flushes = [&](int count) {
        for (int taken = 0; taken < count; ++taken) {
            REQUIRE(rank.await_status() == IBV_WC_WR_FLUSH_ERR);
        }
    };
    await_flushes(rank.leads() ? 18 : 2);
    await_line(900'000);
    rank.receive_on(rank.qp, 3);
    rank.post(IBV_WR_SEND);
    await_flushes(4);
    finish();
}

// One thread posts. Another, on the far NUMA node, polls and wakes it.
GUEST_CASE(threads) {
    constexpr int rounds = 8;
    Rank rank(argument);
    sem_t done;
    sem_init(&done, 0, 0);
    std::thread poller([&] {
        pin_to_core(12);
        await_line();
        for (int round = 0; round < rounds; ++round) {
            rank.await_successes(1);
            sem_post(&done);
        }
    });
    await_line();
    for (int round = 0; round < rounds; ++round) {
        rank.post(IBV_WR_RDMA_READ, 0, 256);
        sem_wait(&done);
    }
    poller.join();
    finish();
}

// All of eight nodes but the first write to the first.
GUEST_CASE(incast) {
    Rank rank(argument);
    ibv_qp* own = nullptr;
    for (int sender = 1; sender < 8; ++sender) {
        ibv_qp* qp = rank.make_qp(16, 1);
        const std::uint32_t qpn = rank.trade(qp->qp_num, rank.node == 0 ? sender : 0);
        REQUIRE(kit::bring_up(qp, kit::attributes_towards(rank.peer.lid, qpn)) == 0);
        own = sender == rank.node ? qp : own;
    }
    await_line();
    if (own != nullptr) {
        for (int posted = 0; posted < 5; ++posted) {
            post_on(own, rank.request(IBV_WR_RDMA_WRITE, 8192));
        }
        rank.await_successes(5);
    }
    finish();
}

// Keeps two nodes busy for as long as any other workload of two nodes runs.
GUEST_CASE(bystander) {
    Rank rank(argument);
    await_line(-20'000);
    for (std::uint32_t round = 0; now_ns() < starting_line_ns + 2'000'000; ++round) {
        post_on(rank.qp,
                rank.request(round % 3 == 0 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, 8 << round % 11));
        rank.await_successes(1);
    }
    finish();
}
