// Each opcode on each transport.
#include <fcntl.h>

#include <array>

#include "test/system/digests/guest/rank.h"

namespace {

using namespace guest;

constexpr std::array<std::uint32_t, 5> message_sizes = {0, 8, 300, 2048, 9000};

void send_and_write(Rank& rank, ibv_qp* qp) {
    for (const std::uint32_t size : message_sizes) {
        for (const ibv_wr_opcode opcode :
             {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_SEND, IBV_WR_SEND_WITH_IMM}) {
            rank.carry(qp, rank.request(opcode, size));
        }
    }
}

}  // namespace

GUEST_CASE(sends) {
    EndpointOptions options;
    options.max_inline = 400;
    Rank rank(argument, options);
    rank.stock(rank.qp, 20);
    await_line();
    const auto ping_pong = [&](ibv_send_wr& request) {
        rank.await_successes(rank.leads() ? 0 : 1);
        post_on(rank.qp, request);
        rank.await_successes(rank.leads() ? 2 : 1);
    };
    for (const std::uint32_t size : {2, 2, 100, 400}) {
        ping_pong(rank.request(IBV_WR_SEND, size, IBV_SEND_INLINE));
    }
    for (const std::uint32_t size : message_sizes) {
        ping_pong(rank.request(IBV_WR_SEND, size));
        ping_pong(rank.request(IBV_WR_SEND_WITH_IMM, size));
    }
    finish();
}

GUEST_CASE(writes) {
    Rank rank(argument);
    rank.stock(rank.qp, 20);
    await_line();
    for (const std::uint32_t size : message_sizes) {
        rank.carry(rank.qp, rank.request(IBV_WR_RDMA_WRITE, size));
        rank.carry(rank.qp, rank.request(IBV_WR_RDMA_WRITE_WITH_IMM, size));
    }
    finish();
}

// As in ib_write_lat, each side spins on the byte that the other writes.
GUEST_CASE(spins) {
    Rank rank(argument);
    const std::size_t own = rank.leads() ? 0 : 64;
    const volatile std::uint8_t* theirs = rank.buffer + (64 - own);
    await_line();
    for (std::uint8_t round = 1; round <= 8; ++round) {
        while (!rank.leads() && *theirs != round) {
        }
        rank.buffer[own] = round;
        rank.post(IBV_WR_RDMA_WRITE, own, 1, IBV_SEND_INLINE);
        while (rank.leads() && *theirs != round) {
        }
    }
    finish();
}

GUEST_CASE(reads) {
    Rank rank(argument);
    await_line();
    for (const std::uint32_t size : message_sizes) {
        rank.carry(rank.qp, rank.request(IBV_WR_RDMA_READ, size));
    }
    if (rank.leads()) {
        constexpr int more_than_the_window = 24;
        for (int posted = 0; posted < more_than_the_window; ++posted) {
            post_on(rank.qp, rank.request(IBV_WR_RDMA_READ, 512));
        }
        post_on(rank.qp, rank.request(IBV_WR_RDMA_WRITE, 8, IBV_SEND_FENCE));
        rank.await_successes(more_than_the_window + 1);
    }
    finish();
}

GUEST_CASE(atomics) {
    Rank rank(argument);
    await_line();
    for (const ibv_wr_opcode opcode : {IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WR_ATOMIC_CMP_AND_SWP}) {
        rank.carry(rank.qp, rank.request(opcode, 8));
        for (int posted = 0; posted < 6 && rank.leads(); ++posted) {
            post_on(rank.qp, rank.request(opcode, 8));
        }
        rank.await_successes(rank.leads() ? 6 : 0);
    }
    finish();
}

// Both bind a window. The leader writes through the partner's and invalidates it, and then its own.
GUEST_CASE(windows) {
    Rank rank(argument);
    ibv_mr* region =
        ibv_reg_mr(rank.pd, rank.buffer, Rank::buffer_size, kit::all_access | IBV_ACCESS_MW_BIND);
    ibv_mw* window = ibv_alloc_mw(rank.pd, IBV_MW_TYPE_2);
    REQUIRE(region != nullptr && window != nullptr);
    const std::uint32_t own_key = ibv_inc_rkey(window->rkey);
    const std::uint32_t their_key = rank.trade(own_key, rank.partner());
    rank.stock(rank.qp, 1);
    await_line();

    ibv_send_wr& bind = rank.request(IBV_WR_BIND_MW, 0);
    bind.bind_mw = {
        window, own_key, {region, reinterpret_cast<std::uint64_t>(rank.buffer), 64, IBV_ACCESS_REMOTE_WRITE}};
    post_on(rank.qp, bind);
    rank.await_successes(1);
    rank.peer.rkey = their_key;
    rank.carry(rank.qp, rank.request(IBV_WR_RDMA_WRITE, 64));
    ibv_send_wr& send = rank.request(IBV_WR_SEND_WITH_INV, 8);
    send.invalidate_rkey = their_key;
    rank.carry(rank.qp, send);
    ibv_send_wr& invalidate = rank.request(IBV_WR_LOCAL_INV, 0);
    invalidate.invalidate_rkey = own_key;
    rank.carry(rank.qp, invalidate);
    finish();
}

GUEST_CASE(uc) {
    Rank rank(argument);
    ibv_qp* qp = rank.connected_qp(IBV_QPT_UC);
    rank.stock(qp, 20);
    await_line();
    send_and_write(rank, qp);
    finish();
}

GUEST_CASE(ud) {
    Rank rank(argument);
    ibv_qp* qp = rank.connected_qp(IBV_QPT_UD);
    ibv_ah_attr path = kit::attributes_towards(rank.peer.lid, 0).ah_attr;
    ibv_ah* direct = ibv_create_ah(rank.pd, &path);
    path.dlid = 0xc001;
    path.is_global = 1;
    path.grh.dgid.raw[0] = 0xff;
    ibv_ah* group = ibv_create_ah(rank.pd, &path);
    REQUIRE(direct != nullptr && group != nullptr);
    REQUIRE(rank.leads() || ibv_attach_mcast(qp, &path.grh.dgid, path.dlid) == 0);
    rank.stock(qp, 20);
    await_line();
    for (const std::uint32_t size : {8, 300, 2048}) {
        ibv_send_wr& send = rank.request(IBV_WR_SEND, size, size <= 32 ? IBV_SEND_INLINE : 0);
        send.wr.ud = {direct, rank.partner_qpn, kit::qkey};
        rank.carry(qp, send);
        send.opcode = IBV_WR_SEND_WITH_IMM;
        send.wr.ud = {group, 0xffffff, kit::qkey};
        rank.carry(qp, send);
    }
    finish();
}

GUEST_CASE(xrc) {
    Rank rank(argument);
    ibv_xrcd_init_attr opening{IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT};
    ibv_srq_init_attr_ex queue{};
    queue.attr = {31, 1, 0};
    queue.comp_mask =
        IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
    queue.srq_type = IBV_SRQT_XRC;
    queue.pd = rank.pd;
    queue.cq = rank.cq;
    REQUIRE(queue.xrcd = ibv_open_xrcd(rank.context, &opening));
    ibv_srq* srq = ibv_create_srq_ex(rank.context, &queue);
    std::uint32_t srqn = 0;
    REQUIRE(srq != nullptr && ibv_get_srq_num(srq, &srqn) == 0);
    srqn = rank.trade(srqn, rank.partner());

    ibv_qp_init_attr_ex shape{};
    shape.qp_type = IBV_QPT_XRC_RECV;
    shape.comp_mask = IBV_QP_INIT_ATTR_XRCD;
    shape.xrcd = queue.xrcd;
    ibv_qp* qp = rank.leads() ? kit::create_qp(rank.pd, rank.cq, IBV_QPT_XRC_SEND, {16, 0, 1, 0, 0})
                              : ibv_create_qp_ex(rank.context, &shape);
    REQUIRE(qp);
    const std::uint32_t qpn = rank.trade(qp->qp_num, rank.partner());
    REQUIRE(kit::bring_up(qp, kit::attributes_towards(rank.peer.lid, qpn)) == 0);
    rank.stock(srq, 20);
    await_line();
    for (const std::uint32_t size : message_sizes) {
        for (const ibv_wr_opcode opcode : {IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
            ibv_send_wr& request = rank.request(opcode, size);
            request.qp_type.xrc.remote_srqn = srqn;
            rank.carry(qp, request);
        }
    }
    finish();
}

GUEST_CASE(loopback) {
    pin_to_core(4);
    const Loopback ends;
    await_line();
    ends.far.post_receive(0, 9000);
    for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_SEND}) {
        ends.near.post(opcode, 0, 9000);
        ends.near.await_success();
    }
    ends.far.await_success();
    finish();
}
