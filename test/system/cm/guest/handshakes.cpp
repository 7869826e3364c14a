// Handshakes that are slow, go wrong, or take the rarer ways.
#include <infiniband/sa.h>
#include <sys/wait.h>

#include <thread>
#include <vector>

#include "test/system/cm/guest/ends.h"

using namespace ends;

namespace {

// Reports the status of the next event, and how long it took to come.
void time_event(rdma_cm_id* id, rdma_cm_event_type type) {
    const std::int64_t start = guest::now_ns();
    guest::report("status", expect(id->channel, type).status);
    guest::report("waited_ms", (guest::now_ns() - start + 500'000) / 1'000'000);
}

ibv_qp_attr attributes_for(rdma_cm_id* id, ibv_qp_state state) {
    ibv_qp_attr attributes{};
    attributes.qp_state = state;
    int mask = 0;
    REQUIRE(rdma_init_qp_attr(id, &attributes, &mask) == 0);
    return attributes;
}

Pair& with_active(Pair& pair, rdma_cm_id* active, const rdma_conn_param& offer = plain_offer()) {
    pair.active = call(active, offer);
    pair.passive = expect(pair.listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST).id;
    return pair;
}

}  // namespace

GUEST_CASE(never_accepted) {
    time_event(Pair().active, RDMA_CM_EVENT_UNREACHABLE);
}

GUEST_CASE(never_confirmed) {
    time_event(Pair().accept().passive, RDMA_CM_EVENT_UNREACHABLE);
}

GUEST_CASE(never_answered) {
    time_event(Pair(plain_offer(), RDMA_PS_UDP).active, RDMA_CM_EVENT_UNREACHABLE);
}

GUEST_CASE(never_parted) {
    const Pair pair = Pair().accept().establish();
    rdma_cm_id* leaver = argument == "active" ? pair.active : pair.passive;
    REQUIRE(rdma_disconnect(leaver) == 0);
    time_event(leaver, RDMA_CM_EVENT_DISCONNECTED);
}

GUEST_CASE(never_delivered) {
    time_event(call(route_to(address_of("node1"), 7000)), RDMA_CM_EVENT_UNREACHABLE);
}

GUEST_CASE(slow_ends) {
    Pair pair;
    sleep(900);
    pair.accept();
    sleep(900);
    pair.establish();
}

GUEST_CASE(crossed_disconnects) {
    const Pair pair = Pair().accept().establish();
    REQUIRE(rdma_disconnect(pair.active) == 0 && rdma_disconnect(pair.passive) == 0);
    expect(pair.active->channel, RDMA_CM_EVENT_DISCONNECTED);
    expect(pair.passive->channel, RDMA_CM_EVENT_DISCONNECTED);
    REQUIRE(is_silent(pair.active->channel, 200'000) && rdma_disconnect(pair.passive) == 0);
    time_event(pair.active, RDMA_CM_EVENT_TIMEWAIT_EXIT);
}

GUEST_CASE(failed_accept) {
    const Pair pair;
    const std::string too_long(200, 'x');
    rdma_conn_param offer = plain_offer();
    offer.private_data = too_long.data();
    offer.private_data_len = 200;
    REQUIRE(rdma_accept(pair.passive, &offer) != 0);
    time_event(pair.active, RDMA_CM_EVENT_REJECTED);
}

GUEST_CASE(lookup_beyond_backlog) {
    const int port = port_of(listen_on("0.0.0.0", 0, 1, RDMA_PS_UDP));
    call(route_to("127.0.0.1", port, RDMA_PS_UDP));
    time_event(call(route_to("127.0.0.1", port, RDMA_PS_UDP)), RDMA_CM_EVENT_UNREACHABLE);
}

GUEST_CASE(stale_request) {
    const rdma_conn_param offer = plain_offer();
    const Pair pair = Pair(offer).accept().establish();
    time_event(call(route_to(address_of("node0"), port_of(pair.listener)), offer), RDMA_CM_EVENT_REJECTED);
    expect(pair.active->channel, RDMA_CM_EVENT_DISCONNECTED);

    // Once the old connection has gone, its number is free.
    REQUIRE(rdma_disconnect(pair.active) == 0);
    expect(pair.passive->channel, RDMA_CM_EVENT_DISCONNECTED);
    Pair(offer).accept().establish();
}

GUEST_CASE(stale_reply) {
    const rdma_conn_param offer = plain_offer();
    const Pair pair = Pair().accept(offer).establish();
    time_event(Pair().accept(offer).passive, RDMA_CM_EVENT_REJECTED);
    expect(pair.passive->channel, RDMA_CM_EVENT_DISCONNECTED);
}

GUEST_CASE(peer_is_down) {
    usleep(2000);
    rdma_cm_id* id = new_id();
    REQUIRE(rdma_resolve_addr(id, nullptr, Address(address_of("node1"), 7000).get(), 2500) == 0);
    time_event(id, argument == "briefly" ? RDMA_CM_EVENT_ADDR_RESOLVED : RDMA_CM_EVENT_ADDR_ERROR);
}

GUEST_CASE(own_port_is_down) {
    rdma_cm_id* id = resolved(new_id(), Address(address_of("node1"), 7000).get());
    sleep(1);
    REQUIRE(rdma_resolve_route(id, 300) == 0);
    time_event(id, RDMA_CM_EVENT_ROUTE_ERROR);
}

GUEST_CASE(removal) {
    const Pair pair = Pair().accept().establish();
    for (rdma_cm_id* id : {pair.active, pair.passive}) {
        REQUIRE(expect(id->channel, RDMA_CM_EVENT_DEVICE_REMOVAL).id == id);
        guest::report("disconnect", error_of(rdma_disconnect(id)));
        REQUIRE(rdma_destroy_id(id) == 0);
    }
    REQUIRE(is_silent(pair.listener->channel, 100'000));
    guest::report("resolve",
                  error_of(rdma_resolve_addr(new_id(), nullptr, Address("127.0.0.1", 1).get(), 100)));
}

GUEST_CASE(forked) {
    Pair pair;
    rdma_conn_param offer = plain_offer();
    if (fork() == 0) {
        listen_on("0.0.0.0", 0);
        _exit(error_of(rdma_accept(pair.passive, &offer)));
    }
    int status = 0;
    wait(&status);
    guest::report("child", WEXITSTATUS(status));
    std::thread([&] { pair.accept().establish(); }).join();
}

// Even a call that sets the same user makes new credentials.
GUEST_CASE(new_credentials) {
    rdma_cm_id* id = new_id();
    REQUIRE(setuid(getuid()) == 0);
    guest::report("old_channel", error_of(rdma_listen(id, 1)));
    guest::report("new_channel", error_of(rdma_listen(new_id(), 1)));
}

GUEST_CASE(options) {
    Pair pair;
    rdma_cm_id* id = new_id();
    std::uint8_t timeout = 8;
    std::uint8_t service = 32;
    REQUIRE(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1) == 0);
    REQUIRE(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &service, 1) == 0);
    with_active(pair, routed(resolved(id, Address(address_of("node0"), port_of(pair.listener)).get())));
    pair.accept().establish();
    guest::report("active_timeout", attributes_for(pair.active, IBV_QPS_RTS).timeout);
    guest::report("passive_timeout", attributes_for(pair.passive, IBV_QPS_RTS).timeout);
    guest::report("traffic_class", attributes_for(pair.passive, IBV_QPS_RTR).ah_attr.grh.traffic_class);
}

GUEST_CASE(own_path) {
    Pair pair;
    ibv_path_data given{IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL, 0, {}};
    given.path.dlid = pair.active->route.path_rec->dlid;
    given.path.mtu = IBV_MTU_512;
    given.path.packetlifetime = 19;
    given.path.qosclass_sl = htons(3);
    rdma_cm_id* id = resolved(new_id(), Address(address_of("node0"), port_of(pair.listener)).get());
    REQUIRE(rdma_set_option(id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &given, sizeof given) == 0);
    expect(id->channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
    const ibv_qp_attr receiving = attributes_for(with_active(pair, id).passive, IBV_QPS_RTR);
    guest::report("mtu", receiving.path_mtu);
    guest::report("sl", receiving.ah_attr.sl);
    guest::report("timeout", attributes_for(pair.passive, IBV_QPS_RTS).timeout);
}

GUEST_CASE(by_gid) {
    Pair pair;
    const ibv_gid gid = pair.active->route.addr.addr.ibaddr.dgid;
    sockaddr_ib address = gid_address(gid, 7000);
    pair.listener = new_id();
    REQUIRE(rdma_bind_addr(pair.listener, reinterpret_cast<sockaddr*>(&address)) == 0);
    REQUIRE(pair.listener->verbs != nullptr && rdma_listen(pair.listener, 0) == 0);

    // It looks like the header of an IP connection, and must still arrive whole.
    std::string data(92, '\x4f');
    data[0] = 0;
    rdma_conn_param offer = plain_offer();
    offer.private_data = data.data();
    offer.private_data_len = 92;
    pair.active = call(routed(resolved(new_id(), &address)), offer);
    const Heard heard = expect(pair.listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST);
    REQUIRE(heard.private_data == data && rdma_get_peer_addr(heard.id)->sa_family == AF_IB);
    REQUIRE(std::memcmp(&heard.id->route.path_rec->dgid, &gid, sizeof gid) == 0 && port_of(heard.id) == 7000);
    pair.passive = heard.id;
    pair.accept().establish();

    data[0] = 1;
    offer.qp_num = plain_offer().qp_num;
    time_event(call(routed(resolved(new_id(), &address)), offer), RDMA_CM_EVENT_REJECTED);
}

// The first thread probes the kernel for AF_IB while the others already use what it has assumed.
GUEST_CASE(racing_threads) {
    const std::string host = address_of("node0");
    std::vector<std::thread> threads(8);
    for (std::thread& thread : threads) {
        thread = std::thread([&] { route_to(host, 7000); });
    }
    for (std::thread& thread : threads) {
        thread.join();
    }
}

GUEST_CASE(unacknowledged) {
    rdma_cm_id* id = resolved(new_id(RDMA_PS_UDP), Address("127.0.0.1", 7000).get());
    Address group("239.1.2.3", 0);
    rdma_cm_event* event = nullptr;
    REQUIRE(rdma_join_multicast(id, group.get(), nullptr) == 0 &&
            rdma_get_cm_event(id->channel, &event) == 0);
    if (argument == "rdma_leave_multicast") {
        rdma_leave_multicast(id, group.get());
    } else if (argument == "rdma_migrate_id") {
        rdma_migrate_id(id, rdma_create_event_channel());
    } else {
        rdma_destroy_id(id);
    }
}
