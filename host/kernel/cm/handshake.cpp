// The steps that a program or a timer begins. Those that a message begins are in handshake_arrivals.cpp.
#include "host/kernel/cm/handshake.h"

#include <infiniband/verbs.h>

#include "host/kernel/cm/channel.h"
#include "host/kernel/cm/manager.h"
#include "host/kernel/cm/offers.h"
#include "host/kernel/cm/paths.h"
#include "host/kernel/refusal.h"

namespace hcasim::host::cm {
namespace {

std::uint32_t transport_of(const Identifier& identifier) {
    switch (identifier.qp_type) {
        case IBV_QPT_RC:
        case IBV_QPT_UD:
            return transport_type::rc;
        case IBV_QPT_UC:
            return transport_type::uc;
        case IBV_QPT_XRC_SEND:
            return transport_type::xrc;
        default:
            refuse(EINVAL, "the id's qp_type is {}, and only RC, UC, UD and XRC_SEND can connect",
                   qp_type_name(identifier.qp_type));
    }
}

bool may_reject(const Identifier& identifier) {
    return identifier.is_datagram() ? identifier.state == IdState::request_received
                                    : identifier.is_connecting();
}

const char* cause_of_silence(const Identifier& identifier, const Unanswered& unanswered) {
    if (identifier.remote_node < 0) {
        return "the path's dlid is no node's";
    }
    switch (unanswered.message.kind) {
        case MessageKind::request:
            return unanswered.was_received
                       ? "the peer has the request, but called neither rdma_accept nor rdma_reject"
                       : "it was lost, or the listener's backlog stayed full";
        case MessageKind::reply:
            return unanswered.was_received ? "the peer did not call rdma_get_cm_event, or rdma_establish"
                                           : "it was lost, or the peer had given up";
        case MessageKind::disconnect_request:
            return "the peer called neither rdma_disconnect nor rdma_destroy_id, or it was lost";
        default:
            return "the peer called neither rdma_accept nor rdma_reject, or it was lost";
    }
}

}  // namespace

Handshake::Handshake(Manager& manager)
    : manager_(manager), port_(manager.adapter, [this](const Datagram& datagram, std::uint16_t lid) {
          const int node = manager_.network.node_with_lid(lid);
          if (const std::optional<Message> message = decode(datagram); message && node >= 0) {
              receive(*message, node);
          }
      }) {}

void Handshake::connect(Identifier& identifier, const rdma_ucm_conn_param& parameters,
                        const rdma_ucm_ece& ece) {
    identifier.require_state(identifier.state == IdState::route_resolved,
                             "one that has just had RDMA_CM_EVENT_ROUTE_RESOLVED");
    const bool is_datagram = identifier.is_datagram();
    Message request =
        message_from(identifier, is_datagram ? MessageKind::service_request : MessageKind::request);
    request.port_space = identifier.remote.port_space;
    request.source = identifier.local;
    request.destination = identifier.remote;
    request.transport = transport_of(identifier);
    put_offer(manager_, identifier, parameters, ece, request);

    const Location own = manager_.network.location_of(manager_.adapter.node_index);
    const Location peer = manager_.network.location_of(identifier.remote_node);
    const PathTerms path = identifier.path.value_or(PathTerms{});
    request.local_lid = own.lid;
    request.local_gid = own.gid;
    request.remote_lid = peer.lid;
    request.remote_gid = peer.gid;
    request.mtu = path.mtu;
    request.traffic_class = path.traffic_class;
    request.service_level = path.service_level;
    request.ack_timeout = ack_timeout_for(path.packet_lifetime);

    Connection& connection = identifier.connection;
    connection.responder_resources = parameters.responder_resources;
    connection.retry_count = static_cast<std::uint8_t>(request.retry_count);
    connection.ack_timeout = static_cast<std::uint8_t>(request.ack_timeout);
    connection.answer_time =
        coded_wait(response_timeout_code) + (is_datagram ? Time{} : 2 * coded_wait(path.packet_lifetime));
    if (request.transport == transport_type::xrc) {
        request.retry_count = 0;
    }
    send_until_answered(identifier, request, IdState::request_sent);
}

void Handshake::accept(Identifier& identifier, const rdma_ucm_conn_param& parameters,
                       const rdma_ucm_ece& ece) {
    try {
        if (parameters.valid != 0 || identifier.is_datagram()) {
            reply(identifier, parameters, ece);
            return;
        }
        identifier.require_state(identifier.state == IdState::reply_received,
                                 "one that has just had RDMA_CM_EVENT_CONNECT_RESPONSE");
        send(message_from(identifier, MessageKind::ready), identifier.remote_node);
        identifier.state = IdState::established;
    } catch (const Refusal& refusal) {
        if (may_reject(identifier)) {
            send_rejection(identifier, rejection_from(identifier, rejection::consumer),
                           std::string("rdma_accept failed, as ") + refusal.what());
        }
        throw;
    }
}

void Handshake::reply(Identifier& identifier, const rdma_ucm_conn_param& parameters,
                      const rdma_ucm_ece& ece) {
    identifier.require_state(identifier.state == IdState::request_received,
                             "the new id of an RDMA_CM_EVENT_CONNECT_REQUEST");
    const bool is_datagram = identifier.is_datagram();
    Message answer = message_from(identifier, is_datagram ? MessageKind::service_reply : MessageKind::reply);
    put_offer(manager_, identifier, parameters, ece, answer);
    if (is_datagram) {
        const bool chooses_qkey = identifier.local.family == AF_IB && parameters.qkey != 0;
        answer.qkey = chooses_qkey ? parameters.qkey : qkey_of(identifier);
        send(answer, identifier.remote_node);
        close(identifier, IdState::looked_up);
        return;
    }
    identifier.connection.responder_resources = parameters.responder_resources;
    identifier.connection.initiator_depth = parameters.initiator_depth;
    send_until_answered(identifier, answer, IdState::reply_sent);
}

void Handshake::reject(Identifier& identifier, std::uint32_t reason, const std::uint8_t* data,
                       std::size_t size) {
    identifier.require_state(may_reject(identifier), "one with a connection that is still being made");
    Message answer = rejection_from(identifier, reason);
    put_private_data(data, size, answer);
    send_rejection(identifier, answer, "the program called rdma_reject");
}

// Both ends call this, and the second call is what answers the first.
void Handshake::disconnect(Identifier& identifier) {
    identifier.require_state(identifier.has_peer() || identifier.state == IdState::listening,
                             "one that has connected or accepted");
    if (identifier.state == IdState::established) {
        Message request = message_from(identifier, MessageKind::disconnect_request);
        request.qpn = identifier.connection.remote_qpn;
        send_until_answered(identifier, request, IdState::disconnect_sent);
    } else if (identifier.state == IdState::disconnect_received) {
        send(message_from(identifier, MessageKind::disconnect_reply), identifier.remote_node);
        begin_timewait(identifier);
    }
}

void Handshake::establish(Identifier& identifier) {
    require(identifier.state != IdState::established, EISCONN, "the id is already connected");
    identifier.require_state(identifier.state == IdState::reply_sent, "one that has just accepted");
    identifier.unanswered.reset();
    identifier.state = IdState::established;
    identifier.channel->report(identifier, Event::established);
}

void Handshake::abandon(Identifier& identifier) {
    // An XRC target's QP outlives its id.
    const bool stays_connected =
        identifier.state == IdState::established && identifier.qp_type == IBV_QPT_XRC_RECV;
    if (may_reject(identifier)) {
        const bool is_active = identifier.state == IdState::request_sent;
        send_rejection(identifier,
                       rejection_from(identifier, is_active ? rejection::timeout : rejection::consumer),
                       "the id or its listener was destroyed, or the process ended");
    } else if (identifier.has_peer() && !stays_connected) {
        disconnect(identifier);
    }
    close(identifier, IdState::disconnected);
}

void Handshake::close(Identifier& identifier, IdState state) {
    const auto forget = [&](PeerTable& table, std::uint32_t number) {
        const auto entry = table.find({identifier.remote_node, number});
        if (entry != table.end() && entry->second == identifier.number) {
            table.erase(entry);
        }
    };
    forget(by_remote_id_, identifier.connection.remote_id);
    forget(by_remote_qpn_, identifier.connection.remote_qpn);
    identifier.unanswered.reset();
    identifier.state = state;
}

Message Handshake::rejection_from(const Identifier& identifier, std::uint32_t reason) const {
    const bool is_datagram = identifier.is_datagram();
    Message answer = message_from(identifier, is_datagram ? MessageKind::service_reply : MessageKind::reject);
    answer.reason = is_datagram ? service_status::rejected : reason;
    return answer;
}

void Handshake::send_rejection(Identifier& identifier, const Message& answer, const std::string& why) {
    const bool is_passive =
        identifier.state == IdState::request_received || identifier.state == IdState::reply_sent;
    send(answer, identifier.remote_node);
    report_rejection(answer, is_passive ? identifier.local : identifier.remote, identifier.remote_node, why);
    close(identifier, IdState::rejected);
}

void Handshake::report_rejection(const Message& answer, const Address& service, int node,
                                 const std::string& why) const {
    manager_.report_setback(
        "cm-rejected",
        fmt::format("rdma_cm rejected a connection with node {} at port {} (RDMA_CM_EVENT_{}, status {}): {}",
                    node, service.port, answer.kind == MessageKind::reject ? "REJECTED" : "UNREACHABLE",
                    answer.reason, why));
}

Message Handshake::message_from(const Identifier& identifier, MessageKind kind) const {
    Message message;
    message.kind = kind;
    message.remote_id = identifier.connection.remote_id;
    message.local_id = kind == MessageKind::service_reply ? message.remote_id : identifier.number;
    message.node_guid = manager_.adapter.port().node_guid;
    message.psn = identifier.receive_psn();
    message.subject = identifier.state == IdState::request_received ? subject::request
                      : identifier.state == IdState::reply_received ? subject::reply
                                                                    : subject::other;
    return message;
}

void Handshake::send(const Message& message, int node) {
    if (node >= 0) {
        // A node that has never used rdma_cm must still be there to say no.
        manager_.network.manager(node);
        port_.send(encode(message), manager_.network.location_of(node));
    }
}

void Handshake::send_until_answered(Identifier& identifier, const Message& message, IdState state) {
    send(message, identifier.remote_node);
    identifier.state = state;
    identifier.unanswered = {message, identifier.connection.answer_time};
    await_answer(identifier, identifier.connection.answer_time);
}

void Handshake::await_answer(Identifier& identifier, Time interval) {
    manager_.later(identifier, interval, [this, wait = ++identifier.waits](Identifier& waiting) {
        if (waiting.waits != wait || !waiting.unanswered) {
            return;
        }
        Unanswered& unanswered = *waiting.unanswered;
        if (unanswered.retries_left-- == 0) {
            give_up(waiting, unanswered);
            return;
        }
        send(unanswered.message, waiting.remote_node);
        await_answer(waiting, unanswered.interval);
    });
}

void Handshake::give_up(Identifier& identifier, const Unanswered& unanswered) {
    const bool is_parting = identifier.state == IdState::disconnect_sent;
    manager_.report_setback(
        "cm-timeout",
        fmt::format(
            "rdma_cm gave up on its {} to {} after {} tries (RDMA_CM_EVENT_{}, status -ETIMEDOUT): {}",
            name_of(unanswered.message.kind), identifier.remote.text(), most_retries + 1,
            is_parting ? "DISCONNECTED" : "UNREACHABLE", cause_of_silence(identifier, unanswered)));
    identifier.channel->report(identifier, is_parting ? Event::disconnected : Event::unreachable, -ETIMEDOUT);
    if (is_parting) {
        begin_timewait(identifier);
    } else {
        close(identifier, IdState::timed_out);
    }
}

void Handshake::begin_timewait(Identifier& identifier) {
    close(identifier, IdState::timewait);
    manager_.later(identifier, coded_wait(identifier.connection.ack_timeout), [](Identifier& waiting) {
        waiting.state = IdState::disconnected;
        waiting.channel->report(waiting, Event::timewait_exit);
    });
}

}  // namespace hcasim::host::cm
