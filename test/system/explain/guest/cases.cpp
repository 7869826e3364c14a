// Traffic whose every packet and delay is known, for the tests of explain and of the capture.
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "test/kit/endpoint.h"

namespace {

using guest::aimed_at;
using guest::Endpoint;
using guest::Loopback;
using guest::takes_receive;

constexpr std::uint32_t one_packet = 32;
constexpr std::uint32_t several_packets = 10000;

// Signalled, from the start of the endpoint's buffer.
void post_on(ibv_qp* qp, const Endpoint& from, ibv_send_wr request, std::uint32_t size) {
    ibv_sge data{reinterpret_cast<std::uint64_t>(from.buffer), size, from.mr->lkey};
    request.sg_list = &data;
    request.num_sge = size > 0 ? 1 : 0;
    request.send_flags = IBV_SEND_SIGNALED;
    guest::post_on(qp, request);
}

void post_receive_on(ibv_qp* qp, const Endpoint& to) {
    ibv_sge room{reinterpret_cast<std::uint64_t>(to.buffer), several_packets, to.mr->lkey};
    ibv_recv_wr request{0, nullptr, &room, 1};
    ibv_recv_wr* refused = nullptr;
    REQUIRE(ibv_post_recv(qp, &request, &refused) == 0);
}

void exchange(const Loopback& ends, ibv_qp* near, ibv_qp* far, const ibv_send_wr& request,
              std::uint32_t size) {
    if (takes_receive(request.opcode)) {
        post_receive_on(far, ends.far);
    }
    post_on(near, ends.near, request, size);
    ends.near.await_success();
    if (takes_receive(request.opcode)) {
        ends.far.await_success();
    }
}

void send_and_write(const Loopback& ends, ibv_qp* near, ibv_qp* far) {
    for (const std::uint32_t size : {one_packet, several_packets}) {
        for (const ibv_wr_opcode opcode :
             {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_SEND, IBV_WR_SEND_WITH_IMM}) {
            exchange(ends, near, far, aimed_at(ends.far.address(), opcode), size);
        }
    }
}

void send_with_invalidate(const Loopback& ends, std::uint32_t size) {
    const Endpoint& far = ends.far;
    ibv_mr* region =
        ibv_reg_mr(far.pd, far.buffer, Endpoint::buffer_size, kit::all_access | IBV_ACCESS_MW_BIND);
    ibv_mw* window = ibv_alloc_mw(far.pd, IBV_MW_TYPE_2);
    REQUIRE(region != nullptr && window != nullptr);
    ibv_send_wr bind{};
    bind.opcode = IBV_WR_BIND_MW;
    bind.bind_mw = {
        window,
        ibv_inc_rkey(window->rkey),
        {region, reinterpret_cast<std::uint64_t>(far.buffer), one_packet, IBV_ACCESS_REMOTE_READ}};
    post_on(far.qp, far, bind, 0);
    far.await_success();

    ibv_send_wr send{};
    send.opcode = IBV_WR_SEND_WITH_INV;
    send.invalidate_rkey = bind.bind_mw.rkey;
    exchange(ends, ends.near.qp, far.qp, send, size);
    REQUIRE(ibv_dealloc_mw(window) == 0 && ibv_dereg_mr(region) == 0);
}

void send_datagrams(const Loopback& ends, ibv_qp* near, ibv_qp* far) {
    for (const ibv_wr_opcode opcode : {IBV_WR_SEND, IBV_WR_SEND_WITH_IMM}) {
        ibv_ah_attr path{};
        path.dlid = ends.far.address().lid;
        path.port_num = 1;
        path.is_global = opcode == IBV_WR_SEND_WITH_IMM ? 1 : 0;
        REQUIRE(ibv_query_gid(ends.far.context, 1, 0, &path.grh.dgid) == 0);
        ibv_send_wr request{};
        request.opcode = opcode;
        request.wr.ud = {ibv_create_ah(ends.near.pd, &path), far->qp_num, kit::qkey};
        REQUIRE(request.wr.ud.ah != nullptr);
        exchange(ends, near, far, request, one_packet);
        ibv_destroy_ah(request.wr.ud.ah);
    }
}

void use_unreliable_qps(const Loopback& ends, ibv_qp_type type) {
    ibv_qp* near = kit::create_qp(ends.near.pd, ends.near.cq, type, {16, 16, 1, 1, 0});
    ibv_qp* far = kit::create_qp(ends.far.pd, ends.far.cq, type, {16, 16, 1, 1, 0});
    REQUIRE(near != nullptr && far != nullptr);
    REQUIRE(kit::bring_up(near, kit::attributes_towards(ends.far.address().lid, far->qp_num)) == 0);
    REQUIRE(kit::bring_up(far, kit::attributes_towards(ends.near.address().lid, near->qp_num)) == 0);
    (type == IBV_QPT_UC ? send_and_write : send_datagrams)(ends, near, far);
    REQUIRE(ibv_destroy_qp(near) == 0 && ibv_destroy_qp(far) == 0);
}

void send_before_the_receive(const Loopback& ends) {
    ends.near.post(IBV_WR_SEND, 0, one_packet);
    usleep(20);
    ends.far.post_receive();
    ends.near.await_success();
    ends.far.await_success();
}

void write_many(const Loopback& ends, int count) {
    for (int turn = 0; turn < count; ++turn) {
        ends.near.post(IBV_WR_RDMA_WRITE);
        ends.near.await_success();
    }
}

}  // namespace

GUEST_CASE(every_opcode) {
    const Loopback ends;
    const auto request = [&](ibv_wr_opcode opcode, std::uint32_t size) {
        exchange(ends, ends.near.qp, ends.far.qp, aimed_at(ends.far.address(), opcode), size);
    };
    send_and_write(ends, ends.near.qp, ends.far.qp);
    for (const std::uint32_t size : {one_packet, several_packets}) {
        request(IBV_WR_RDMA_READ, size);
        send_with_invalidate(ends, size);
    }
    request(IBV_WR_ATOMIC_CMP_AND_SWP, 8);
    request(IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
    use_unreliable_qps(ends, IBV_QPT_UC);
    use_unreliable_qps(ends, IBV_QPT_UD);
    send_before_the_receive(ends);

    Endpoint::Address forbidden = ends.far.address();
    forbidden.rkey ^= 0xff00;
    post_on(ends.near.qp, ends.near, aimed_at(forbidden, IBV_WR_RDMA_WRITE), one_packet);
    REQUIRE(ends.near.await().status == IBV_WC_REM_ACCESS_ERR);
}

GUEST_CASE(timed_read) {
    const Loopback ends;
    const std::int64_t start = guest::now_ns();
    ends.near.post(IBV_WR_RDMA_READ, 0, several_packets);
    ends.near.await_success();
    guest::report("ns", guest::now_ns() - start);
}

GUEST_CASE(late_receive) {
    const Loopback ends;
    write_many(ends, 5);
    send_before_the_receive(ends);
}

GUEST_CASE(sleeping_receiver) {
    guest::EndpointOptions options;
    options.has_channel = true;
    const Loopback ends(options);
    ends.far.post_receive();
    REQUIRE(ibv_req_notify_cq(ends.far.cq, 0) == 0);
    ends.near.post(IBV_WR_SEND);
    ibv_cq* cq = nullptr;
    void* context = nullptr;
    REQUIRE(ibv_get_cq_event(ends.far.channel, &cq, &context) == 0);
    ibv_ack_cq_events(cq, 1);
    ends.far.await_success();
}

GUEST_CASE(crash) {
    const Loopback ends;
    write_many(ends, 50);
    std::raise(SIGKILL);
}

GUEST_CASE(endless) {
    const Loopback ends;
    write_many(ends, 50);
    std::puts("under way");
    std::fflush(stdout);
    for (;;) {
        write_many(ends, 1);
        sleep(1);
    }
}
