// The protocol by which identifiers connect and part, with the states and times of Linux's ib_cm. A message
// that expects an answer is sent again until it has one, so any may be lost or come twice.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "host/kernel/cm/identifier.h"
#include "host/kernel/cm/management_port.h"

namespace hcasim::host::cm {

class Manager;

class Handshake {
public:
    explicit Handshake(Manager& manager);

    // What programs ask for.
    void connect(Identifier& identifier, const rdma_ucm_conn_param& parameters, const rdma_ucm_ece& ece);
    // Without valid parameters, the active side confirms the reply. A failure rejects the peer.
    void accept(Identifier& identifier, const rdma_ucm_conn_param& parameters, const rdma_ucm_ece& ece);
    void reject(Identifier& identifier, std::uint32_t reason, const std::uint8_t* data, std::size_t size);
    void disconnect(Identifier& identifier);
    // The program has seen traffic, so it need not wait for the peer's confirmation.
    void establish(Identifier& identifier);
    // The identifier is about to go.
    void abandon(Identifier& identifier);
    // Forgets the peer without a word, and enters `state`.
    void close(Identifier& identifier, IdState state);

private:
    // From a node and a number of its own to our identifier.
    using PeerTable = std::map<std::pair<int, std::uint32_t>, std::uint32_t>;

    void receive(const Message& message, int node);
    Identifier* addressee(const Message& message, int node);
    void receive_request(const Message& request, int node);
    // Turns the request away if it finds none.
    Identifier* listener_for(const Message& request, int node);
    void admit(Identifier& listener, Message request, int node);
    void receive_reply(Identifier& identifier, const Message& reply);
    void receive_receipt(Identifier& identifier, const Message& receipt);
    void receive_service_reply(Identifier& identifier, const Message& reply);
    void receive_disconnect(Identifier& identifier);
    // If the offer names a QP that is still connected, turns it away and ends that connection.
    bool is_stale(const Message& offer, int node);
    // Rejects a message that has made no identifier.
    void turn_away(const Message& message, int node, std::uint32_t reason, const std::string& why);
    void report_rejection(const Message& answer, const Address& service, int node,
                          const std::string& why) const;

    void reply(Identifier& identifier, const rdma_ucm_conn_param& parameters, const rdma_ucm_ece& ece);
    Message rejection_from(const Identifier& identifier, std::uint32_t reason) const;
    void send_rejection(Identifier& identifier, const Message& answer, const std::string& why);
    Message message_from(const Identifier& identifier, MessageKind kind) const;
    void send(const Message& message, int node);
    void send_until_answered(Identifier& identifier, const Message& message, IdState state);
    void await_answer(Identifier& identifier, Time interval);
    void give_up(Identifier& identifier, const Unanswered& unanswered);
    void begin_timewait(Identifier& identifier);

    Manager& manager_;
    ManagementPort port_;
    PeerTable by_remote_id_;
    PeerTable by_remote_qpn_;
};

}  // namespace hcasim::host::cm
