// The steps of the handshake that a message begins.
#include <fmt/core.h>
#include <infiniband/verbs.h>

#include <algorithm>

#include "host/kernel/cm/channel.h"
#include "host/kernel/cm/handshake.h"
#include "host/kernel/cm/manager.h"
#include "host/kernel/cm/offers.h"
#include "host/kernel/cm/paths.h"

namespace hcasim::host::cm {
namespace {

// That of the end that takes the request.
std::uint8_t qp_type_for(const Message& request) {
    if (request.kind == MessageKind::service_request) {
        return IBV_QPT_UD;
    }
    return request.transport == transport_type::xrc  ? IBV_QPT_XRC_RECV
           : request.transport == transport_type::uc ? IBV_QPT_UC
                                                     : IBV_QPT_RC;
}

void take_addresses(Identifier& made, const Identifier& listener, const Message& request) {
    made.local = request.destination;
    made.remote = request.source;
    if (listener.local.family == AF_IB) {
        const bool names_gids = request.kind == MessageKind::request;
        made.local = {AF_IB, names_gids ? request.remote_gid : listener.local.host, listener.local.port};
        made.remote = {AF_IB, request.local_gid};
    }
    made.local.port_space = made.remote.port_space = request.port_space;
}

}  // namespace

void Handshake::receive(const Message& message, int node) {
    const MessageKind kind = message.kind;
    if (kind == MessageKind::request || kind == MessageKind::service_request) {
        receive_request(message, node);
        return;
    }
    Identifier* const found = addressee(message, node);
    if (found == nullptr) {
        if (kind == MessageKind::disconnect_request) {
            send({MessageKind::disconnect_reply, message.remote_id, message.local_id}, node);
        }
        return;
    }
    Identifier& identifier = *found;
    const IdState state = identifier.state;
    if (kind == MessageKind::reply) {
        receive_reply(identifier, message);
    } else if (kind == MessageKind::service_reply && state == IdState::request_sent) {
        receive_service_reply(identifier, message);
    } else if (kind == MessageKind::receipt) {
        receive_receipt(identifier, message);
    } else if (kind == MessageKind::ready && state == IdState::reply_sent) {
        establish(identifier);
    } else if (kind == MessageKind::reject && state <= IdState::disconnect_sent) {
        close(identifier, IdState::rejected);
        identifier.channel->report(identifier, Event::rejected, static_cast<int>(message.reason),
                                   details_of(message));
    } else if (kind == MessageKind::disconnect_request) {
        receive_disconnect(identifier);
    } else if (kind == MessageKind::disconnect_reply && state == IdState::disconnect_sent) {
        identifier.channel->report(identifier, Event::disconnected);
        begin_timewait(identifier);
    } else if (kind == MessageKind::disconnect_reply && state == IdState::disconnect_received) {
        begin_timewait(identifier);
    }
}

Identifier* Handshake::addressee(const Message& message, int node) {
    const bool is_lookup = message.kind == MessageKind::service_reply;
    std::uint32_t number = is_lookup ? message.local_id : message.remote_id;
    // A peer that gives up before our reply does not know our id.
    if (const auto made = by_remote_id_.find({node, message.local_id});
        number == 0 && made != by_remote_id_.end()) {
        number = made->second;
    }
    Identifier* const found = manager_.find(number);
    if (found == nullptr || !found->has_peer() || found->remote_node != node ||
        found->is_datagram() != is_lookup) {
        return nullptr;
    }
    // A request that came twice may have made two identifiers there, and only one is our peer.
    return found->state == IdState::request_sent || found->connection.remote_id == message.local_id ? found
                                                                                                    : nullptr;
}

void Handshake::receive_request(const Message& request, int node) {
    const bool is_lookup = request.kind == MessageKind::service_request;
    if (const auto made = by_remote_id_.find({node, request.local_id}); made != by_remote_id_.end()) {
        const Identifier& known = *manager_.find(made->second);
        if (known.state == IdState::request_received && !is_lookup) {
            send(message_from(known, MessageKind::receipt), node);
        }
        return;
    }
    Identifier* const listener =
        is_lookup || !is_stale(request, node) ? listener_for(request, node) : nullptr;
    if (listener == nullptr) {
        return;
    }
    if (listener->unread_requests < listener->backlog && !manager_.is_full()) {
        admit(*listener, request, node);
        return;
    }
    const std::string why = manager_.is_full()
                                ? "the node has no room for another id"
                                : fmt::format("the listener's backlog of {} is full", listener->backlog);
    if (is_lookup) {
        turn_away(request, node, rejection::consumer, why);
    } else {
        manager_.report_setback(
            "cm-backlog",
            fmt::format("rdma_cm dropped a request from node {} to port {}, which must send it again: {}",
                        node, request.destination.port, why));
    }
}

Identifier* Handshake::listener_for(const Message& request, int node) {
    const sa_family_t family = request.destination.family;
    const auto listeners = manager_.ports.listeners(request.port_space << 16 | request.destination.port);
    const auto found = std::find_if(listeners.begin(), listeners.end(), [&](const Identifier* listener) {
        return serves_family(*listener, family);
    });
    if (listeners.empty()) {
        turn_away(request, node, rejection::invalid_service,
                  fmt::format("nothing listens at that port of port space {:#x}", request.port_space));
    } else if (family == AF_IB && request.private_data.front() != 0) {
        turn_away(request, node, rejection::consumer,
                  "with AF_IB, Linux reads the first byte of private_data as a version, which must be 0");
    } else if (found == listeners.end()) {
        turn_away(request, node, rejection::consumer,
                  fmt::format("the request's family is {}, and the listener takes only {}",
                              family_name(family), family_name(listeners.front()->local.family)));
    } else if ((*found)->qp_type != 0 && (*found)->qp_type != qp_type_for(request)) {
        turn_away(request, node, rejection::consumer,
                  fmt::format("the request needs the qp_type {}, and the listener has {}",
                              qp_type_name(qp_type_for(request)), qp_type_name((*found)->qp_type)));
    } else {
        return *found;
    }
    return nullptr;
}

void Handshake::admit(Identifier& listener, Message request, int node) {
    Identifier& made = manager_.create(*listener.channel, listener.port_space, qp_type_for(request));
    take_addresses(made, listener, request);
    made.remote_node = node;
    made.has_device = true;
    made.state = IdState::request_received;
    Connection& connection = made.connection;
    take_offer(request, connection);
    by_remote_id_[{node, request.local_id}] = made.number;
    if (!made.is_datagram()) {
        by_remote_qpn_[{node, request.qpn}] = made.number;
        connection.retry_count = static_cast<std::uint8_t>(request.retry_count);
        connection.ack_timeout = static_cast<std::uint8_t>(request.ack_timeout);
        connection.answer_time = coded_wait(response_timeout_code);
        made.path = {static_cast<std::uint8_t>(request.mtu),
                     static_cast<std::uint8_t>(request.ack_timeout - 1),
                     static_cast<std::uint8_t>(request.traffic_class),
                     static_cast<std::uint8_t>(request.service_level)};
    }
    if (listener.local.family == AF_IB) {
        request.private_data.insert(request.private_data.begin(), request.ip_header.begin(),
                                    request.ip_header.end());
    }
    listener.channel->report_request(listener, made, details_of(request));
}

void Handshake::receive_reply(Identifier& identifier, const Message& reply) {
    const int node = identifier.remote_node;
    if (identifier.state == IdState::request_sent && !is_stale(reply, node)) {
        take_offer(reply, identifier.connection);
        by_remote_qpn_[{node, identifier.connection.remote_qpn}] = identifier.number;
        identifier.unanswered.reset();
        identifier.state = IdState::reply_received;
        identifier.channel->report(identifier, Event::connect_response, 0, details_of(reply));
    } else if (identifier.state == IdState::reply_received) {
        send(message_from(identifier, MessageKind::receipt), node);
    } else if (identifier.state == IdState::established) {
        send(message_from(identifier, MessageKind::ready), node);
    }
}

// The first receipt lengthens the waits, but the tries are still counted.
void Handshake::receive_receipt(Identifier& identifier, const Message& receipt) {
    const IdState waiting = receipt.subject == subject::request ? IdState::request_sent : IdState::reply_sent;
    std::optional<Unanswered>& unanswered = identifier.unanswered;
    if (identifier.state == waiting && unanswered && !unanswered->was_received) {
        unanswered->was_received = true;
        unanswered->interval =
            coded_wait(receipt_timeout_code) + coded_wait(identifier.connection.ack_timeout);
        await_answer(identifier, unanswered->interval);
    }
}

void Handshake::receive_service_reply(Identifier& identifier, const Message& reply) {
    close(identifier, IdState::looked_up);
    EventDetails details = details_of(reply);
    if (reply.reason != service_status::found) {
        identifier.channel->report(identifier, Event::unreachable, static_cast<int>(reply.reason), details);
        return;
    }
    rdma_ucm_ud_param& found = details.parameters.ud;
    found.ah_attr = datagram_parameters(manager_.adapter, identifier,
                                        manager_.network.location_of(identifier.remote_node))
                        .ah_attr;
    found.qp_num = reply.qpn;
    found.qkey = reply.qkey;
    identifier.channel->report(identifier, Event::established, 0, details);
}

// If two requests cross, each end takes the other's for the end of its own, and neither answers.
void Handshake::receive_disconnect(Identifier& identifier) {
    const IdState state = identifier.state;
    if (state == IdState::reply_sent || state == IdState::established || state == IdState::disconnect_sent) {
        identifier.unanswered.reset();
        identifier.state = IdState::disconnect_received;
        identifier.channel->report(identifier, Event::disconnected);
    } else if (state == IdState::timewait || state == IdState::removed) {
        send(message_from(identifier, MessageKind::disconnect_reply), identifier.remote_node);
    }
}

bool Handshake::is_stale(const Message& offer, int node) {
    const auto held = by_remote_qpn_.find({node, offer.offered_qpn()});
    if (held == by_remote_qpn_.end()) {
        return false;
    }
    turn_away(offer, node, rejection::stale_connection,
              fmt::format("its qp_num {:#x} is that of an earlier connection, which is taken to be stale",
                          offer.offered_qpn()));
    if (Identifier& earlier = *manager_.find(held->second); earlier.state == IdState::established) {
        disconnect(earlier);
    }
    return true;
}

void Handshake::turn_away(const Message& message, int node, std::uint32_t reason, const std::string& why) {
    Message answer{MessageKind::reject, message.remote_id, message.local_id};
    answer.reason = reason;
    Address service = message.destination;
    if (message.kind == MessageKind::service_request) {
        answer.kind = MessageKind::service_reply;
        answer.local_id = message.local_id;
        answer.reason =
            reason == rejection::invalid_service ? service_status::unsupported : service_status::rejected;
    } else if (message.kind == MessageKind::reply) {
        answer.subject = subject::reply;
        service = manager_.find(message.remote_id)->remote;
    }
    send(answer, node);
    report_rejection(answer, service, node, why);
}

}  // namespace hcasim::host::cm
