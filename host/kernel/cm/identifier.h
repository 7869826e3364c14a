// The kernel's side of an rdma_cm_id.
#pragma once

#include <rdma/rdma_user_cm.h>

#include <cstdint>
#include <map>
#include <optional>

#include "host/kernel/cm/message.h"

namespace hcasim::host::cm {

class EventChannel;

// The values are those of rdma_cm_event_type.
enum class Event : std::uint32_t {
    address_resolved,
    address_error,
    route_resolved,
    route_error,
    connect_request,
    connect_response,
    connect_error,
    unreachable,
    rejected,
    established,
    disconnected,
    multicast_join = 12,
    timewait_exit = 15,
};

enum class IdState {
    idle,
    bound,
    listening,
    resolving,
    address_resolved,
    route_resolved,
    // From here on it has, or had, a peer.
    request_sent,
    request_received,
    reply_sent,
    reply_received,
    established,
    disconnect_sent,
    disconnect_received,
    closed,
};

// What the handshake has settled so far, as this end's QP will need it.
struct Connection {
    std::uint32_t remote_id = 0;
    std::uint32_t remote_qpn = 0;
    std::uint32_t send_psn = 0;
    std::uint8_t responder_resources = 0;
    std::uint8_t initiator_depth = 0;
    std::uint8_t retry_count = 0;
    std::uint8_t rnr_retry_count = 0;
};

struct Membership {
    std::uint64_t user_handle = 0;
    std::uint32_t events_read = 0;
};

struct Identifier {
    bool is_datagram() const;
    bool has_peer() const { return state >= IdState::request_sent; }
    bool has_route() const { return state >= IdState::route_resolved; }
    // Arbitrary, as on a card, but the same on every run.
    std::uint32_t receive_psn() const { return number * 0x9e3779b1U >> 8; }

    std::uint32_t number = 0;       // also its communication id on the wire
    std::uint64_t user_handle = 0;  // 0 for a new connection, until it is accepted
    EventChannel* channel = nullptr;
    std::uint32_t events_read = 0;
    std::uint16_t port_space = 0;
    std::uint8_t qp_type = 0;
    IdState state = IdState::idle;

    Address local;
    Address remote;
    int remote_node = -1;
    bool has_device = false;
    bool reuses_address = false;
    std::optional<bool> one_family;
    std::uint8_t traffic_class = 0;
    std::optional<std::uint8_t> ack_timeout;
    std::uint32_t backlog = 0;  // how many more requests may wait unread

    Connection connection;
    std::optional<Message> latest_sent;
    std::uint32_t retries_left = 0;
    std::map<std::uint32_t, Membership> memberships;
};

}  // namespace hcasim::host::cm
