// The kernel's side of an rdma_cm_id.
#pragma once

#include <rdma/rdma_user_cm.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "hcasim/time.h"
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
    device_removal,
    multicast_join,
    multicast_error,
    timewait_exit = 15,
};

enum class IdState {
    idle,
    bound,
    listening,
    resolving_address,
    address_resolved,
    resolving_route,
    route_resolved,
    // From here on it has, or had, a peer.
    request_sent,
    request_received,
    reply_sent,
    reply_received,
    established,
    disconnect_sent,
    disconnect_received,
    timewait,
    disconnected,
    // These end a handshake without a connection.
    rejected,
    timed_out,
    looked_up,  // a UD QP's number has been told
    removed,    // with the device
};

// What a path record says, beyond its two ends.
struct PathTerms {
    std::uint8_t mtu = 0;
    std::uint8_t packet_lifetime = 0;  // coded as time-outs are
    std::uint8_t traffic_class = 0;
    std::uint8_t service_level = 0;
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
    std::uint8_t ack_timeout = 0;
    Time answer_time{};  // how long the peer has for each answer
};

// A message that is sent again until it has an answer.
struct Unanswered {
    Message message;
    Time interval{};
    std::uint32_t retries_left = most_retries;
    bool was_received = false;  // the peer's kernel has said so, and asked for patience
};

struct Membership {
    std::uint64_t user_handle = 0;
    std::uint32_t events_read = 0;
};

struct Identifier {
    bool is_datagram() const;
    bool has_peer() const { return state >= IdState::request_sent; }
    bool is_connecting() const { return has_peer() && state < IdState::established; }
    // Arbitrary, as on a card, but the same on every run.
    std::uint32_t receive_psn() const { return number * 0x9e3779b1U >> 8; }
    // Refuses with the identifier's state, and with what the call `needs`.
    void require_state(bool is_suitable, const char* needs) const;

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
    std::optional<PathTerms> path;
    bool has_device = false;
    bool reuses_address = false;
    std::optional<bool> one_family;
    std::uint8_t type_of_service = 0;
    std::optional<std::uint8_t> ack_timeout;  // the program's choice for its own QP
    std::uint32_t backlog = 0;
    std::uint32_t unread_requests = 0;

    Connection connection;
    std::optional<Unanswered> unanswered;
    std::uint32_t waits = 0;  // for an answer; only the latest counts
    std::map<std::uint32_t, Membership> memberships;
};

std::string qp_type_name(std::uint32_t type);

}  // namespace hcasim::host::cm
