// The steps that programs on librdmacm have in common.
#pragma once

#include <arpa/inet.h>
#include <infiniband/ib.h>
#include <netdb.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <unistd.h>

#include <cstring>

#include "test/kit/guest.h"

namespace ends {

struct Heard {
    rdma_cm_id* id;
    int status;
    rdma_conn_param offer;
    std::string private_data;
};

inline Heard expect(rdma_event_channel* channel, rdma_cm_event_type type) {
    rdma_cm_event* event = nullptr;
    REQUIRE(rdma_get_cm_event(channel, &event) == 0);
    guest::require(event->event == type, rdma_event_str(event->event), __FILE__, __LINE__);
    const rdma_conn_param& offer = event->param.conn;
    Heard heard{event->id, event->status, offer, {}};
    if (offer.private_data != nullptr) {
        heard.private_data.assign(static_cast<const char*>(offer.private_data), offer.private_data_len);
    }
    rdma_ack_cm_event(event);
    return heard;
}

class Address {
public:
    Address(const std::string& host, int port) {
        addrinfo hints{};
        hints.ai_flags = AI_NUMERICHOST;
        addrinfo* found = nullptr;
        REQUIRE(getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found) == 0);
        std::memcpy(&storage_, found->ai_addr, found->ai_addrlen);
        freeaddrinfo(found);
    }
    sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage_); }

private:
    sockaddr_storage storage_{};
};

inline rdma_cm_id* new_id(rdma_port_space space = RDMA_PS_TCP) {
    rdma_cm_id* id = nullptr;
    REQUIRE(rdma_create_id(rdma_create_event_channel(), &id, nullptr, space) == 0);
    return id;
}

inline rdma_cm_id* listen_on(const std::string& host, int port, int backlog = 0,
                             rdma_port_space space = RDMA_PS_TCP) {
    rdma_cm_id* id = new_id(space);
    REQUIRE(rdma_bind_addr(id, Address(host, port).get()) == 0 && rdma_listen(id, backlog) == 0);
    return id;
}

inline rdma_cm_id* resolved(rdma_cm_id* id, void* destination) {
    REQUIRE(rdma_resolve_addr(id, nullptr, static_cast<sockaddr*>(destination), 1000) == 0);
    expect(id->channel, RDMA_CM_EVENT_ADDR_RESOLVED);
    return id;
}

inline rdma_cm_id* routed(rdma_cm_id* id) {
    REQUIRE(rdma_resolve_route(id, 1000) == 0);
    expect(id->channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
    return id;
}

inline rdma_cm_id* route_to(const std::string& host, int port, rdma_port_space space = RDMA_PS_TCP) {
    return routed(resolved(new_id(space), Address(host, port).get()));
}

inline int port_of(rdma_cm_id* id) {
    return ntohs(rdma_get_src_port(id));
}

inline int error_of(int result) {
    return result == 0 ? 0 : errno;
}

inline bool is_silent(rdma_event_channel* channel, int milliseconds) {
    pollfd readable{channel->fd, POLLIN, 0};
    return poll(&readable, 1, milliseconds) == 0;
}

// The IPv4 address of a node.
inline std::string address_of(const std::string& name) {
    addrinfo hints{};
    hints.ai_family = AF_INET;
    addrinfo* found = nullptr;
    REQUIRE(getaddrinfo(name.c_str(), nullptr, &hints, &found) == 0);
    std::string text = inet_ntoa(reinterpret_cast<sockaddr_in*>(found->ai_addr)->sin_addr);
    freeaddrinfo(found);
    return text;
}

inline sockaddr_ib gid_address(const ibv_gid& gid, int port) {
    sockaddr_ib address{AF_IB, UINT16_MAX, 0, {}, htobe64(RDMA_IB_IP_PS_TCP + port), UINT64_MAX, 0};
    std::memcpy(&address.sib_addr, gid.raw, sizeof gid.raw);
    return address;
}

// An id without a QP must still name one, and no two connections may name the same.
inline rdma_conn_param plain_offer() {
    static std::uint32_t latest_qpn = 0x1000;
    rdma_conn_param offer{};
    offer.qp_num = ++latest_qpn;
    return offer;
}

inline rdma_cm_id* call(rdma_cm_id* id, rdma_conn_param offer = plain_offer()) {
    REQUIRE(rdma_connect(id, &offer) == 0);
    return id;
}

// Both ends of a connection within node 0, from the moment that the listener has read the request.
struct Pair {
    explicit Pair(const rdma_conn_param& offer = plain_offer(), rdma_port_space space = RDMA_PS_TCP)
        : listener(listen_on("0.0.0.0", 0, 0, space)),
          active(call(route_to(address_of("node0"), port_of(listener), space), offer)),
          passive(expect(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST).id) {}

    Pair& accept(rdma_conn_param offer = plain_offer()) {
        REQUIRE(rdma_accept(passive, &offer) == 0);
        return *this;
    }
    Pair& establish() {
        expect(active->channel, RDMA_CM_EVENT_CONNECT_RESPONSE);
        REQUIRE(rdma_establish(active) == 0);
        expect(passive->channel, RDMA_CM_EVENT_ESTABLISHED);
        return *this;
    }

    rdma_cm_id* listener;
    rdma_cm_id* active;
    rdma_cm_id* passive;
};

}  // namespace ends
