// One wrong value at a time, in each field that a program gives to rdma_cm.
#include <infiniband/sa.h>

#include <map>

#include "test/system/cm/guest/ends.h"

using namespace ends;

namespace {

// Returns the errno of the call, or the status of the event that follows it.
using Mistake = int (*)();

const std::string long_data(UINT8_MAX, 'x');
sockaddr no_address{};

template <typename Field>
using OfferField = Field rdma_conn_param::*;

template <typename Field>
rdma_conn_param offer_with(OfferField<Field> field, std::uint32_t value) {
    rdma_conn_param offer = plain_offer();
    offer.private_data = long_data.data();
    offer.*field = static_cast<Field>(value);
    return offer;
}

int connect_with(rdma_conn_param offer, rdma_port_space space = RDMA_PS_TCP) {
    return error_of(rdma_connect(route_to("127.0.0.1", 7000, space), &offer));
}

int accept_with(rdma_conn_param offer, rdma_port_space space = RDMA_PS_TCP) {
    return error_of(rdma_accept(Pair(plain_offer(), space).passive, &offer));
}

template <typename Value>
int set(rdma_cm_id* id, int name, Value value, int level = RDMA_OPTION_ID) {
    return error_of(rdma_set_option(id, level, name, &value, sizeof value));
}

int bind_to(void* address) {
    return error_of(rdma_bind_addr(new_id(), static_cast<sockaddr*>(address)));
}

int resolve(sockaddr* source, void* destination) {
    rdma_cm_id* id = new_id();
    if (rdma_resolve_addr(id, source, static_cast<sockaddr*>(destination), 100) != 0) {
        return errno;
    }
    return expect(id->channel, RDMA_CM_EVENT_ADDR_ERROR).status;
}

rdma_cm_id* resolved_here(rdma_port_space space = RDMA_PS_TCP) {
    return resolved(new_id(space), Address("127.0.0.1", 7000).get());
}

int status_of_rejection(rdma_cm_id* id) {
    return expect(id->channel, RDMA_CM_EVENT_REJECTED).status;
}

// In the subnet, but no port's.
sockaddr_ib unknown_gid() {
    return gid_address(ibv_gid{{0xfe, 0x80, 0, 0, 0, 0, 0, 0, 9}}, 7000);
}

using Offer = rdma_conn_param;

const std::map<std::string, Mistake> offer_mistakes{
    {"connect_private_data_len", [] { return connect_with(offer_with(&Offer::private_data_len, 57)); }},
    {"lookup_private_data_len",
     [] { return connect_with(offer_with(&Offer::private_data_len, 181), RDMA_PS_UDP); }},
    {"connect_responder_resources", [] { return connect_with(offer_with(&Offer::responder_resources, 17)); }},
    {"connect_initiator_depth", [] { return connect_with(offer_with(&Offer::initiator_depth, 129)); }},
    {"accept_responder_resources", [] { return accept_with(offer_with(&Offer::responder_resources, 17)); }},
    {"accept_initiator_depth", [] { return accept_with(offer_with(&Offer::initiator_depth, 254)); }},
    {"no_conn_param", [] { return error_of(rdma_connect(route_to("127.0.0.1", 7000), nullptr)); }},
    {"connect_flow_control", [] { return connect_with(offer_with(&Offer::flow_control, 2)); }},
    {"connect_retry_count", [] { return connect_with(offer_with(&Offer::retry_count, 8)); }},
    {"connect_rnr_retry_count", [] { return connect_with(offer_with(&Offer::rnr_retry_count, 255)); }},
    {"connect_srq", [] { return connect_with(offer_with(&Offer::srq, 2)); }},
    {"connect_qp_num", [] { return connect_with(offer_with(&Offer::qp_num, 1 << 24)); }},
    {"accept_private_data_len", [] { return accept_with(offer_with(&Offer::private_data_len, 197)); }},
    {"answer_private_data_len",
     [] { return accept_with(offer_with(&Offer::private_data_len, 137), RDMA_PS_UDP); }},
    {"accept_rnr_retry_count", [] { return accept_with(offer_with(&Offer::rnr_retry_count, 8)); }},
    {"reject_private_data_len", [] { return error_of(rdma_reject(Pair().passive, long_data.data(), 149)); }},
};

const std::map<std::string, Mistake> option_mistakes{
    {"ps",
     [] {
         rdma_cm_id* id = nullptr;
         return error_of(rdma_create_id(nullptr, &id, nullptr, static_cast<rdma_port_space>(7)));
     }},
    {"pd",
     [] {
         ibv_qp_init_attr attributes{};
         ibv_pd* foreign = ibv_alloc_pd(ibv_open_device(*ibv_get_device_list(nullptr)));
         return error_of(rdma_create_qp(resolved_here(), foreign, &attributes));
     }},
    {"backlog", [] { return error_of(rdma_listen(new_id(), 4096)); }},
    {"timeout_ms", [] { return error_of(rdma_resolve_route(resolved_here(), 0)); }},
    {"level", [] { return set(new_id(), 0, 0, 2); }},
    {"optname", [] { return set(new_id(), 4, 0); }},
    {"optlen", [] { return set(new_id(), RDMA_OPTION_ID_TOS, 32); }},
    {"optval",
     [] { return error_of(rdma_set_option(new_id(), RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, nullptr, 1)); }},
    {"late_reuseaddr", [] { return set(listen_on("0.0.0.0", 0), RDMA_OPTION_ID_REUSEADDR, 1); }},
    {"late_afonly", [] { return set(listen_on("::", 0), RDMA_OPTION_ID_AFONLY, 1); }},
    {"ack_timeout", [] { return set(new_id(), RDMA_OPTION_ID_ACK_TIMEOUT, std::uint8_t{32}); }},
    {"ack_timeout_of_ud",
     [] { return set(new_id(RDMA_PS_UDP), RDMA_OPTION_ID_ACK_TIMEOUT, std::uint8_t{8}); }},
    {"path_flags", [] { return set(resolved_here(), RDMA_OPTION_IB_PATH, ibv_path_data{}, RDMA_OPTION_IB); }},
    {"event", [] { return error_of(rdma_notify(Pair().passive, IBV_EVENT_QP_FATAL)); }},
    {"qp_state",
     [] {
         ibv_qp_attr attributes{};
         attributes.qp_state = IBV_QPS_SQD;
         int mask = 0;
         return error_of(rdma_init_qp_attr(Pair().passive, &attributes, &mask));
     }},
};

const std::map<std::string, Mistake> address_mistakes{
    {"foreign_address", [] { return bind_to(Address(address_of("node1"), 0).get()); }},
    {"mapped_address", [] { return bind_to(Address("::ffff:" + address_of("node0"), 0).get()); }},
    {"addr_family", [] { return bind_to(&no_address); }},
    {"src_addr_family", [] { return resolve(&no_address, Address("127.0.0.1", 7000).get()); }},
    {"dst_addr_family", [] { return resolve(nullptr, &no_address); }},
    {"scope", [] { return bind_to(Address("fe80::1", 0).get()); }},
    {"wildcard_taken",
     [] { return bind_to(Address(address_of("node0"), port_of(listen_on("0.0.0.0", 7000))).get()); }},
    {"address_taken",
     [] {
         return bind_to(Address(address_of("node0"), port_of(listen_on(address_of("node0"), 7000))).get());
     }},
    {"low_port",
     [] {
         REQUIRE(geteuid() != 0 || seteuid(65534) == 0);
         return bind_to(Address("0.0.0.0", 80).get());
     }},
    {"two_families", [] { return resolve(Address("::", 0).get(), Address("127.0.0.1", 7000).get()); }},
    {"other_subnet", [] { return resolve(nullptr, Address("127.0.0.2", 7000).get()); }},
    {"no_such_node",
     [] {
         const in_addr beyond{htonl(inet_network(address_of("node1").c_str()) + 1)};
         return resolve(nullptr, Address(inet_ntoa(beyond), 7000).get());
     }},
    {"sib_sid",
     [] {
         sockaddr_ib address = gid_address({}, 1 << 16);
         return bind_to(&address);
     }},
    {"sib_pkey",
     [] {
         sockaddr_ib address = unknown_gid();
         address.sib_pkey = htons(0x8001);
         return resolve(nullptr, &address);
     }},
    {"sib_addr",
     [] {
         sockaddr_ib address = unknown_gid();
         rdma_cm_id* id = resolved(new_id(), &address);
         REQUIRE(rdma_resolve_route(id, 100) == 0);
         return expect(id->channel, RDMA_CM_EVENT_ROUTE_ERROR).status;
     }},
    {"group_of_rc",
     [] { return error_of(rdma_join_multicast(resolved_here(), Address("239.1.2.3", 0).get(), nullptr)); }},
    {"group_gid",
     [] {
         sockaddr_ib address = unknown_gid();
         rdma_cm_id* id = resolved_here(RDMA_PS_UDP);
         REQUIRE(rdma_join_multicast(id, reinterpret_cast<sockaddr*>(&address), nullptr) == 0);
         return expect(id->channel, RDMA_CM_EVENT_MULTICAST_ERROR).status;
     }},
    {"no_listener", [] { return status_of_rejection(call(route_to("127.0.0.1", 7000))); }},
    {"listener_family",
     [] { return status_of_rejection(call(route_to("::1", port_of(listen_on("0.0.0.0", 0))))); }},
};

const std::map<std::string, Mistake> order_mistakes{
    {"route_before_address",
     [] { return error_of(rdma_resolve_route(listen_on(address_of("node0"), 0), 100)); }},
    {"connect_before_route",
     [] {
         Offer offer = plain_offer();
         return error_of(rdma_connect(resolved_here(), &offer));
     }},
    {"listen_twice", [] { return error_of(rdma_listen(listen_on("0.0.0.0", 0), 1)); }},
    {"disconnect_unconnected", [] { return error_of(rdma_disconnect(resolved_here())); }},
    {"disconnect_unresolved", [] { return error_of(rdma_disconnect(new_id())); }},
    {"reject_connected",
     [] { return error_of(rdma_reject(Pair().accept().establish().passive, nullptr, 0)); }},
    {"notify_connected",
     [] { return error_of(rdma_notify(Pair().accept().establish().passive, IBV_EVENT_COMM_EST)); }},
    {"accept_abandoned",
     [] {
         const Pair pair;
         REQUIRE(rdma_destroy_id(pair.active) == 0 && is_silent(pair.passive->channel, 10));
         Offer offer = plain_offer();
         return error_of(rdma_accept(pair.passive, &offer));
     }},
};

}  // namespace

GUEST_CASE(mistake) {
    for (const auto* mistakes : {&offer_mistakes, &option_mistakes, &address_mistakes, &order_mistakes}) {
        if (const auto found = mistakes->find(argument); found != mistakes->end()) {
            guest::report("result", found->second());
        }
    }
}
