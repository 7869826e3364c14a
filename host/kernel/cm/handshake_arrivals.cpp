// The steps of the handshake that a message begins.
#include <infiniband/verbs.h>

#include <algorithm>

#include "host/kernel/cm/channel.h"
#include "host/kernel/cm/handshake.h"
#include "host/kernel/cm/manager.h"
#include "host/kernel/cm/paths.h"

namespace hcasim::host::cm {
namespace {

template <typename Parameters>
void copy_private_data(const Message& message, Parameters& parameters) {
    std::copy(message.private_data.begin(), message.private_data.end(), parameters.private_data);
    parameters.private_data_len = static_cast<std::uint8_t>(message.private_data.size());
}

// What the peer will initiate is what this end must respond to.
EventParameters offer_in(const Message& message) {
    EventParameters parameters{};
    if (message.kind == MessageKind::service_request) {
        parameters.ud = {};
        copy_private_data(message, parameters.ud);
        return parameters;
    }
    rdma_ucm_conn_param& offer = parameters.conn;
    copy_private_data(message, offer);
    offer.qp_num = message.qpn;
    offer.responder_resources = static_cast<std::uint8_t>(message.initiator_depth);
    offer.initiator_depth = static_cast<std::uint8_t>(message.responder_resources);
    offer.flow_control = static_cast<std::uint8_t>(message.flow_control);
    offer.retry_count = static_cast<std::uint8_t>(message.retry_count);
    offer.rnr_retry_count = static_cast<std::uint8_t>(message.rnr_retry_count);
    offer.srq = static_cast<std::uint8_t>(message.srq);
    return parameters;
}

void take_offer(const Message& message, Connection& connection) {
    connection.remote_id = message.local_id;
    connection.remote_qpn = message.qpn;
    connection.send_psn = message.psn;
    connection.responder_resources = static_cast<std::uint8_t>(message.initiator_depth);
    connection.initiator_depth = static_cast<std::uint8_t>(message.responder_resources);
    connection.rnr_retry_count = static_cast<std::uint8_t>(message.rnr_retry_count);
}

bool suits(const Identifier& listener, const Message& request) {
    if (listener.is_datagram() || request.kind == MessageKind::service_request) {
        return listener.is_datagram() && request.kind == MessageKind::service_request;
    }
    return (listener.qp_type == IBV_QPT_UC) == (request.transport == 1);
}

}  // namespace

void Handshake::receive(const Message& message, int node) {
    if (message.kind == MessageKind::request || message.kind == MessageKind::service_request) {
        receive_request(message, node);
        return;
    }
    std::uint32_t number = message.kind == MessageKind::service_reply ? message.local_id : message.remote_id;
    // A peer that gives up before our reply does not know our id.
    if (const auto made = requests_.find({node, message.local_id}); number == 0 && made != requests_.end()) {
        number = made->second;
    }
    Identifier* const found = manager_.find(number);
    if (found == nullptr || !found->has_peer() || found->remote_node != node ||
        found->is_datagram() != (message.kind == MessageKind::service_reply)) {
        turn_away(message, node);
        return;
    }
    Identifier& identifier = *found;
    const IdState state = identifier.state;
    if (message.kind == MessageKind::reply) {
        receive_reply(identifier, message);
    } else if (message.kind == MessageKind::service_reply && state == IdState::request_sent) {
        receive_service_reply(identifier, message);
    } else if (message.kind == MessageKind::receipt && state == IdState::request_sent) {
        identifier.retries_left = most_retries;
    } else if (message.kind == MessageKind::ready && state == IdState::reply_sent) {
        establish(identifier);
    } else if (message.kind == MessageKind::reject && state <= IdState::established) {
        identifier.state = IdState::closed;
        identifier.latest_sent.reset();
        identifier.channel->report(identifier, Event::rejected, static_cast<int>(message.reason),
                                   offer_in(message));
    } else if (message.kind == MessageKind::disconnect_request) {
        receive_disconnect(identifier);
    } else if (message.kind == MessageKind::disconnect_reply && state == IdState::disconnect_sent) {
        identifier.channel->report(identifier, Event::disconnected);
        begin_timewait(identifier);
    }
}

void Handshake::receive_request(const Message& request, int node) {
    if (const auto made = requests_.find({node, request.local_id}); made != requests_.end()) {
        const Identifier& known = *manager_.find(made->second);
        if (known.latest_sent) {
            send(*known.latest_sent, node);
        } else if (known.state == IdState::request_received && !known.is_datagram()) {
            send(message_from(known, MessageKind::receipt), node);
        }
        return;
    }
    Identifier* listener = manager_.ports.listener(request.port_space, request.destination);
    if (listener == nullptr || !suits(*listener, request)) {
        turn_away(request, node);
        return;
    }
    // The request will come again.
    if (listener->backlog == 0 || manager_.is_full()) {
        return;
    }
    Identifier& made = manager_.create(*listener->channel, listener->port_space, listener->qp_type);
    made.local = request.destination;
    made.remote = request.source;
    made.remote_node = node;
    made.has_device = true;
    made.traffic_class = static_cast<std::uint8_t>(request.traffic_class);
    made.ack_timeout = static_cast<std::uint8_t>(request.ack_timeout);
    made.state = IdState::request_received;
    take_offer(request, made.connection);
    made.connection.retry_count = static_cast<std::uint8_t>(request.retry_count);
    requests_[{node, request.local_id}] = made.number;
    listener->channel->report_request(*listener, made, offer_in(request));
}

void Handshake::receive_reply(Identifier& identifier, const Message& reply) {
    if (identifier.state == IdState::request_sent) {
        take_offer(reply, identifier.connection);
        identifier.state = IdState::reply_received;
        identifier.channel->report(identifier, Event::connect_response, 0, offer_in(reply));
    } else if (identifier.state == IdState::established) {
        send(message_from(identifier, MessageKind::ready), identifier.remote_node);
    }
}

void Handshake::receive_service_reply(Identifier& identifier, const Message& reply) {
    EventParameters parameters{};
    parameters.ud = datagram_parameters(manager_.adapter, identifier,
                                        manager_.network.location_of(identifier.remote_node));
    parameters.ud.qp_num = reply.qpn;
    parameters.ud.qkey = reply.qkey;
    copy_private_data(reply, parameters.ud);
    identifier.state = IdState::closed;
    identifier.channel->report(
        identifier, reply.reason == service_status::found ? Event::established : Event::unreachable,
        static_cast<int>(reply.reason), parameters);
}

void Handshake::receive_disconnect(Identifier& identifier) {
    const IdState state = identifier.state;
    if (state == IdState::reply_sent || state == IdState::established || state == IdState::disconnect_sent) {
        identifier.state = IdState::disconnect_received;
        identifier.channel->report(identifier, Event::disconnected);
    }
    // If the two requests crossed, the program has already said its part.
    if (state == IdState::disconnect_sent) {
        disconnect(identifier);
    } else if (state == IdState::closed) {
        send(message_from(identifier, MessageKind::disconnect_reply), identifier.remote_node);
    }
}

void Handshake::turn_away(const Message& message, int node) {
    Message answer;
    answer.remote_id = message.local_id;
    answer.local_id = message.remote_id;
    if (message.kind == MessageKind::request) {
        answer.kind = MessageKind::reject;
        answer.reason = rejection::invalid_service;
    } else if (message.kind == MessageKind::service_request) {
        answer.kind = MessageKind::service_reply;
        answer.local_id = message.local_id;
        answer.reason = service_status::unsupported;
    } else if (message.kind == MessageKind::disconnect_request) {
        answer.kind = MessageKind::disconnect_reply;
    } else {
        return;
    }
    send(answer, node);
}

}  // namespace hcasim::host::cm
