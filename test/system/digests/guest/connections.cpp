// rdma_cm's handshake, a message, and the disconnection.
#include <netdb.h>
#include <rdma/rdma_cma.h>

#include "test/system/digests/guest/rank.h"

namespace {

using namespace guest;

rdma_cm_id* await_cm_event(rdma_event_channel* channel, rdma_cm_event_type type) {
    rdma_cm_event* event = nullptr;
    REQUIRE(rdma_get_cm_event(channel, &event) == 0 && event->event == type);
    rdma_cm_id* id = event->id;
    rdma_ack_cm_event(event);
    return id;
}

ibv_mr* equip(rdma_cm_id* id, std::uint8_t* buffer) {
    ibv_qp_init_attr shape{nullptr, nullptr, nullptr, nullptr, {4, 4, 1, 1, 0}, IBV_QPT_RC, 1};
    REQUIRE(rdma_create_qp(id, nullptr, &shape) == 0);
    ibv_mr* region = ibv_reg_mr(id->pd, buffer, Rank::buffer_size, IBV_ACCESS_LOCAL_WRITE);
    REQUIRE(region);
    return region;
}

}  // namespace

GUEST_CASE(rdma_cm) {
    Rank rank(argument);
    rdma_event_channel* channel = rdma_create_event_channel();
    rdma_cm_id* id = nullptr;
    addrinfo* server = nullptr;
    const addrinfo only_ipv4{0, AF_INET, 0, 0, 0, nullptr, nullptr, nullptr};
    REQUIRE(rdma_create_id(channel, &id, nullptr, RDMA_PS_TCP) == 0 &&
            getaddrinfo("node1", "7471", &only_ipv4, &server) == 0);
    if (rank.leads()) {
        REQUIRE(rdma_resolve_addr(id, nullptr, server->ai_addr, 1000) == 0);
        await_cm_event(channel, RDMA_CM_EVENT_ADDR_RESOLVED);
        REQUIRE(rdma_resolve_route(id, 1000) == 0);
        await_cm_event(channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
    } else {
        REQUIRE(rdma_bind_addr(id, server->ai_addr) == 0 && rdma_listen(id, 1) == 0);
        id = await_cm_event(channel, RDMA_CM_EVENT_CONNECT_REQUEST);
    }
    rank.mr = equip(id, rank.buffer);
    rank.cq = rank.leads() ? id->send_cq : id->recv_cq;

    await_line(rank.leads() ? 0 : 1'000'000);
    rank.receive_on(id->qp);
    rdma_conn_param offer{};
    REQUIRE((rank.leads() ? rdma_connect(id, &offer) : rdma_accept(id, &offer)) == 0);
    await_cm_event(channel, RDMA_CM_EVENT_ESTABLISHED);
    await_line(2'500'000);
    rank.carry(id->qp, rank.request(IBV_WR_SEND, 100));
    await_line(2'600'000);
    REQUIRE(!rank.leads() || rdma_disconnect(id) == 0);
    await_cm_event(channel, RDMA_CM_EVENT_DISCONNECTED);
    if (!rank.leads()) {
        await_line(3'200'000);
        REQUIRE(rdma_disconnect(id) == 0);
    }
    finish();
}
