// How long the calls take that set things up.
#include <rdma/rdma_cma.h>

#include <vector>

#include "test/kit/guest.h"
#include "test/kit/queue_pair.h"

namespace {

template <typename Step>
void time_step(const char* name, const Step& step) {
    const std::int64_t started = guest::now_ns();
    step();
    guest::report(name, guest::now_ns() - started);
}

ibv_pd* first_adapters_pd() {
    return ibv_alloc_pd(rdma_get_devices(nullptr)[0]);
}

ibv_qp* another_qp(ibv_pd* pd, ibv_cq* cq) {
    return kit::create_qp(pd, cq, IBV_QPT_RC, {1, 1, 1, 1, 0});
}

ibv_qp_init_attr smallest_qp() {
    ibv_qp_init_attr wanted{};
    wanted.cap = {1, 1, 1, 1, 0};
    wanted.qp_type = IBV_QPT_RC;
    return wanted;
}

rdma_addrinfo* address_of(const std::string& server) {
    rdma_addrinfo hints{};
    hints.ai_port_space = RDMA_PS_TCP;
    hints.ai_flags = server.empty() ? RAI_PASSIVE : 0;
    rdma_addrinfo* found = nullptr;
    REQUIRE(rdma_getaddrinfo(server.empty() ? nullptr : server.c_str(), "7471", &hints, &found) == 0);
    return found;
}

// Like a server that has been running for a while, it already has a QP.
void accept_one(ibv_pd* pd) {
    another_qp(pd, ibv_create_cq(pd->context, 2, nullptr, nullptr, 0));
    ibv_qp_init_attr wanted = smallest_qp();
    rdma_event_channel* channel = rdma_create_event_channel();
    rdma_cm_id* listener = nullptr;
    REQUIRE(rdma_create_id(channel, &listener, nullptr, RDMA_PS_TCP) == 0);
    REQUIRE(rdma_bind_addr(listener, address_of("")->ai_src_addr) == 0 && rdma_listen(listener, 1) == 0);
    rdma_cm_event* event = nullptr;
    while (rdma_get_cm_event(channel, &event) == 0 && event->event != RDMA_CM_EVENT_DISCONNECTED) {
        if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
            REQUIRE(rdma_create_qp(event->id, pd, &wanted) == 0 && rdma_accept(event->id, nullptr) == 0);
        }
        rdma_ack_cm_event(event);
    }
    REQUIRE(rdma_disconnect(event->id) == 0);
    guest::spin_for_ns(1'000'000);
}

}  // namespace

GUEST_CASE(objects) {
    ibv_pd* pd = first_adapters_pd();
    std::vector<char> memory(256 << 20);
    for (const auto& [name, size] : {std::pair{"1KiB", 1 << 10}, {"1MiB", 1 << 20}, {"256MiB", 256 << 20}}) {
        time_step(name, [&, bytes = size] {
            REQUIRE(ibv_reg_mr(pd, memory.data(), bytes, IBV_ACCESS_LOCAL_WRITE));
        });
    }
    ibv_cq* cq = ibv_create_cq(pd->context, 2, nullptr, nullptr, 0);
    const auto make_and_destroy = [&] { REQUIRE(ibv_destroy_qp(another_qp(pd, cq)) == 0); };
    time_step("lone_qp", make_and_destroy);
    another_qp(pd, cq);
    time_step("second_qp", make_and_destroy);
}

GUEST_CASE(connection) {
    ibv_pd* pd = first_adapters_pd();
    if (argument.empty()) {
        return accept_one(pd);
    }
    sockaddr* server = address_of(argument)->ai_dst_addr;
    ibv_qp_init_attr wanted = smallest_qp();
    // Without a channel, each call returns when its event has come.
    rdma_cm_id* id = nullptr;
    REQUIRE(rdma_create_id(nullptr, &id, nullptr, RDMA_PS_TCP) == 0);
    time_step("address", [&] { REQUIRE(rdma_resolve_addr(id, nullptr, server, 1000) == 0); });
    time_step("route", [&] { REQUIRE(rdma_resolve_route(id, 1000) == 0); });
    time_step("qp", [&] { REQUIRE(rdma_create_qp(id, pd, &wanted) == 0); });
    time_step("connect", [&] { REQUIRE(rdma_connect(id, nullptr) == 0); });
    time_step("disconnect", [&] { REQUIRE(rdma_disconnect(id) == 0); });
}
