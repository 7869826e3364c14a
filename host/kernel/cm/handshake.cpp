// The steps that a program begins. Those that a message begins are in handshake_arrivals.cpp.
#include "host/kernel/cm/handshake.h"

#include <infiniband/verbs.h>

#include <algorithm>

#include "host/kernel/cm/channel.h"
#include "host/kernel/cm/manager.h"
#include "host/kernel/cm/paths.h"

namespace hcasim::host::cm {
namespace {

constexpr Time coded_wait(std::uint32_t code) {
    return std::chrono::nanoseconds(std::int64_t{4096} << code);
}

void take_parameters(const rdma_ucm_conn_param& parameters, Message& message) {
    constexpr std::uint8_t most_qp_retries = 7;
    require(parameters.private_data_len <= private_data_room(message.kind));
    message.private_data.assign(parameters.private_data,
                                parameters.private_data + parameters.private_data_len);
    message.qpn = parameters.qp_num;
    message.responder_resources = parameters.responder_resources;
    message.initiator_depth = parameters.initiator_depth;
    message.flow_control = parameters.flow_control != 0 ? 1 : 0;
    message.retry_count = std::min(parameters.retry_count, most_qp_retries);
    message.rnr_retry_count = std::min(parameters.rnr_retry_count, most_qp_retries);
    message.srq = parameters.srq != 0 ? 1 : 0;
}

}  // namespace

Handshake::Handshake(Manager& manager)
    : manager_(manager), port_(manager.adapter, [this](const Datagram& datagram, std::uint16_t lid) {
          const int node = manager_.network.node_with_lid(lid);
          if (const std::optional<Message> message = decode(datagram); message && node >= 0) {
              receive(*message, node);
          }
      }) {}

void Handshake::connect(Identifier& identifier, const rdma_ucm_conn_param& parameters) {
    require(identifier.state == IdState::route_resolved && parameters.valid != 0);
    Message request = message_from(
        identifier, identifier.is_datagram() ? MessageKind::service_request : MessageKind::request);
    take_parameters(parameters, request);
    request.port_space = identifier.port_space;
    request.source = identifier.local;
    request.destination = identifier.remote;
    request.transport = identifier.qp_type == IBV_QPT_UC ? 1 : 0;

    const KernelAdapter& adapter = manager_.adapter;
    const Location own = manager_.network.location_of(adapter.node_index);
    const Location peer = manager_.network.location_of(identifier.remote_node);
    request.local_lid = own.lid;
    request.local_gid = own.gid;
    request.remote_lid = peer.lid;
    request.remote_gid = peer.gid;
    request.mtu = mtu_code(adapter.port().mtu);
    request.traffic_class = identifier.traffic_class;
    request.ack_timeout = ack_timeout_of(adapter, identifier);

    identifier.connection.responder_resources = parameters.responder_resources;
    identifier.connection.retry_count = static_cast<std::uint8_t>(request.retry_count);
    send_and_enter(identifier, request, IdState::request_sent);
}

void Handshake::accept(Identifier& identifier, const rdma_ucm_conn_param& parameters) {
    require(identifier.state == IdState::request_received);
    const bool is_datagram = identifier.is_datagram();
    Message reply = message_from(identifier, is_datagram ? MessageKind::service_reply : MessageKind::reply);
    take_parameters(parameters, reply);
    reply.qkey = parameters.qkey != 0 ? parameters.qkey : qkey_of(identifier);
    identifier.connection.responder_resources = parameters.responder_resources;
    identifier.connection.initiator_depth = parameters.initiator_depth;
    send_and_enter(identifier, reply, is_datagram ? IdState::closed : IdState::reply_sent);
}

void Handshake::confirm(Identifier& identifier) {
    require(identifier.state == IdState::reply_received);
    send_and_enter(identifier, message_from(identifier, MessageKind::ready), IdState::established);
}

void Handshake::reject(Identifier& identifier, std::uint32_t reason, std::vector<std::uint8_t> private_data) {
    const bool is_datagram = identifier.is_datagram();
    require(is_datagram ? identifier.state == IdState::request_received
                        : identifier.has_peer() && identifier.state < IdState::established);
    Message answer = message_from(identifier, is_datagram ? MessageKind::service_reply : MessageKind::reject);
    require(private_data.size() <= private_data_room(answer.kind));
    answer.private_data = std::move(private_data);
    answer.reason = is_datagram ? service_status::rejected : reason;
    send_and_enter(identifier, answer, IdState::closed);
}

// Both ends call this, and the second call is what answers the first.
void Handshake::disconnect(Identifier& identifier) {
    require(identifier.has_peer());
    if (identifier.state == IdState::established) {
        Message request = message_from(identifier, MessageKind::disconnect_request);
        request.qpn = identifier.connection.remote_qpn;
        send_and_enter(identifier, request, IdState::disconnect_sent);
    } else if (identifier.state == IdState::disconnect_received) {
        send(message_from(identifier, MessageKind::disconnect_reply), identifier.remote_node);
        begin_timewait(identifier);
    }
}

void Handshake::establish(Identifier& identifier) {
    require(identifier.state == IdState::reply_sent,
            identifier.state == IdState::established ? EISCONN : EINVAL);
    identifier.state = IdState::established;
    identifier.channel->report(identifier, Event::established);
}

void Handshake::abandon(Identifier& identifier) {
    if (identifier.state == IdState::request_sent) {
        if (!identifier.is_datagram()) {
            reject(identifier, rejection::timeout, {});
        }
    } else if (identifier.has_peer() && identifier.state < IdState::established) {
        reject(identifier, rejection::consumer, {});
    } else if (identifier.has_peer()) {
        disconnect(identifier);
    }
    const auto made = requests_.find({identifier.remote_node, identifier.connection.remote_id});
    if (made != requests_.end() && made->second == identifier.number) {
        requests_.erase(made);
    }
}

Message Handshake::message_from(const Identifier& identifier, MessageKind kind) const {
    Message message;
    message.kind = kind;
    message.remote_id = identifier.connection.remote_id;
    message.local_id = kind == MessageKind::service_reply ? message.remote_id : identifier.number;
    message.node_guid = manager_.adapter.port().node_guid;
    message.psn = identifier.receive_psn();
    return message;
}

void Handshake::send(const Message& message, int node) {
    // A node that has never used rdma_cm must still be there to say no.
    manager_.network.manager(node);
    port_.send(encode(message), manager_.network.location_of(node));
}

void Handshake::send_and_enter(Identifier& identifier, const Message& message, IdState state) {
    send(message, identifier.remote_node);
    identifier.latest_sent = message;
    identifier.state = state;
    if (state == IdState::request_sent || state == IdState::reply_sent || state == IdState::disconnect_sent) {
        identifier.retries_left = most_retries;
        await_answer(identifier);
    }
}

// No state is entered twice, so an identifier that is still in this one has had no answer.
void Handshake::await_answer(Identifier& identifier) {
    manager_.later(identifier, coded_wait(response_timeout_code),
                   [this, state = identifier.state](Identifier& waiting) {
                       if (waiting.state != state || !waiting.latest_sent) {
                           return;
                       }
                       if (waiting.retries_left-- == 0) {
                           give_up(waiting);
                           return;
                       }
                       send(*waiting.latest_sent, waiting.remote_node);
                       await_answer(waiting);
                   });
}

void Handshake::give_up(Identifier& identifier) {
    if (identifier.state == IdState::disconnect_sent) {
        identifier.channel->report(identifier, Event::disconnected, -ETIMEDOUT);
        begin_timewait(identifier);
    } else {
        identifier.state = IdState::closed;
        identifier.latest_sent.reset();
        identifier.channel->report(identifier, Event::unreachable, -ETIMEDOUT);
    }
}

void Handshake::begin_timewait(Identifier& identifier) {
    identifier.state = IdState::closed;
    identifier.latest_sent.reset();
    manager_.later(identifier, coded_wait(ack_timeout_of(manager_.adapter, identifier)),
                   [](Identifier& waiting) { waiting.channel->report(waiting, Event::timewait_exit); });
}

}  // namespace hcasim::host::cm
