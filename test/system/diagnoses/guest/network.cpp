// Mistakes in connecting, and in keeping receives posted.
#include <unistd.h>

#include "test/system/diagnoses/guest/side.h"

using guest::report;
using guest::Side;
using guest::Spoiler;

namespace {

void write_after(const std::string& server, const Spoiler& on_client, const Spoiler& on_server = {}) {
    Side side(server);
    side.reconnect(on_client, on_server);
    side.run(side.request(IBV_WR_RDMA_WRITE, 8192));
}

void read_many(const std::string& server, std::uint8_t responder_depth, int reads) {
    Side side(server);
    side.reconnect({}, [&](ibv_qp_attr& set) { set.max_dest_rd_atomic = responder_depth; });
    int status = IBV_WC_SUCCESS;
    for (int i = 0; side.is_client && i < reads; ++i) {
        side.post(IBV_WR_RDMA_READ, 0, 32768);
    }
    for (int i = 0; side.is_client && i < reads && status == IBV_WC_SUCCESS; ++i) {
        status = side.await().status;
    }
    report("status", status);
    side.barrier();
}

void send_into(Side& side, const ibv_send_wr& request, std::uint32_t receive_size) {
    side.post_receive(0, receive_size);
    side.run(request);
    report("receiver_status", side.from_server([&] { return side.await().status; }));
}

void receive_late(const std::string& server, std::uint8_t timer, useconds_t delay) {
    Side side(server);
    side.reconnect({}, [&](ibv_qp_attr& set) { set.min_rnr_timer = timer; });
    const std::int64_t began = guest::now_ns();
    if (side.is_client) {
        side.post(IBV_WR_SEND);
    } else {
        usleep(delay);
        side.post_receive();
    }
    report("status", side.await().status);
    report("waited_ms", (guest::now_ns() - began) / 1'000'000);
    side.barrier();
}

}  // namespace

GUEST_CASE(rnr_retries) {
    Side side(argument);
    side.reconnect([](ibv_qp_attr& set) { set.rnr_retry = 3; });
    side.run(side.request(IBV_WR_SEND));
}

GUEST_CASE(rnr_for_ever) {
    Side side(argument);
    side.reconnect({}, [](ibv_qp_attr& set) { set.min_rnr_timer = 14; });
    side.run(side.request(IBV_WR_SEND));
}

GUEST_CASE(rnr_stall) {
    receive_late(argument, 0, 100);
}

GUEST_CASE(rnr_briefly) {
    receive_late(argument, 1, 1000);
}

GUEST_CASE(rnr_for_seconds) {
    receive_late(argument, 20, 5'000'000);
}

GUEST_CASE(assumes_lid_1) {
    write_after(argument, [](ibv_qp_attr& set) { set.ah_attr.dlid = 1; });
}

GUEST_CASE(assumes_roce) {
    write_after(argument, [](ibv_qp_attr& set) {
        set.ah_attr.dlid = 0;
        set.ah_attr.is_global = 1;
    });
}

GUEST_CASE(assumes_equal_qpns) {
    Side side(argument);
    side.reconnect([&](ibv_qp_attr& set) { set.dest_qp_num = side.qp->qp_num; });
    side.run(side.request(IBV_WR_RDMA_WRITE));
}

GUEST_CASE(answers_go_astray) {
    write_after(argument, {}, [](ibv_qp_attr& set) { set.dest_qp_num = 0x777; });
}

GUEST_CASE(psn_ahead) {
    write_after(argument, [](ibv_qp_attr& set) { set.sq_psn = 0x100; });
}

GUEST_CASE(psn_behind) {
    write_after(argument, {}, [](ibv_qp_attr& set) { set.rq_psn = 0x100; });
}

GUEST_CASE(peer_in_init) {
    write_after(argument, {}, [](ibv_qp_attr& set) { set.qp_state = IBV_QPS_INIT; });
}

GUEST_CASE(sender_in_rtr) {
    write_after(argument, [](ibv_qp_attr& set) { set.qp_state = IBV_QPS_RTR; });
}

GUEST_CASE(no_timeout) {
    write_after(argument, [](ibv_qp_attr& set) {
        set.timeout = 0;
        set.ah_attr.dlid = 1;
    });
}

GUEST_CASE(other_mtu) {
    write_after(argument, [](ibv_qp_attr& set) { set.path_mtu = IBV_MTU_1024; });
}

GUEST_CASE(too_many_reads) {
    read_many(argument, 2, 16);
}

GUEST_CASE(read_depth_0) {
    read_many(argument, 0, 1);
}

GUEST_CASE(misaligned_atomic) {
    Side side(argument);
    ibv_send_wr request = side.request(IBV_WR_ATOMIC_FETCH_AND_ADD);
    request.wr.atomic = {side.peer.buffer + 4, 1, 0, side.peer.rkey};
    side.run(request);
}

GUEST_CASE(short_receive) {
    Side side(argument);
    send_into(side, side.request(IBV_WR_SEND, 100), 64);
}

GUEST_CASE(forgets_grh) {
    Side side(argument);
    send_into(side, side.become_datagram(64), 64);
}

GUEST_CASE(wrong_qkey) {
    Side side(argument);
    ibv_send_wr request = side.become_datagram(8);
    request.wr.ud.remote_qkey = 0x2222;
    side.run(request);
    usleep(100);
}

GUEST_CASE(long_datagram) {
    Side side(argument);
    side.run(side.become_datagram(5000));
}

GUEST_CASE(datagram_before_receive) {
    Side side(argument);
    side.run(side.become_datagram(8));
    usleep(100);
    side.post_receive();
    side.from_server([&] { return side.await().status; });
}
