// The protocol by which identifiers connect and part. A message that expects an answer is sent again until it
// has one, so any may be lost or come twice.
#pragma once

#include <map>
#include <utility>

#include "host/kernel/cm/identifier.h"
#include "host/kernel/cm/management_port.h"

namespace hcasim::host::cm {

class Manager;

class Handshake {
public:
    explicit Handshake(Manager& manager);

    // What programs ask for.
    void connect(Identifier& identifier, const rdma_ucm_conn_param& parameters);
    void accept(Identifier& identifier, const rdma_ucm_conn_param& parameters);
    void confirm(Identifier& identifier);
    void reject(Identifier& identifier, std::uint32_t reason, std::vector<std::uint8_t> private_data);
    void disconnect(Identifier& identifier);
    // The program has seen traffic, so it need not wait for the peer's confirmation.
    void establish(Identifier& identifier);
    // The identifier is about to go.
    void abandon(Identifier& identifier);

private:
    void receive(const Message& message, int node);
    void receive_request(const Message& request, int node);
    void receive_reply(Identifier& identifier, const Message& reply);
    void receive_service_reply(Identifier& identifier, const Message& reply);
    void receive_disconnect(Identifier& identifier);
    // `node` sent a message for which there is no identifier.
    void turn_away(const Message& message, int node);

    Message message_from(const Identifier& identifier, MessageKind kind) const;
    void send(const Message& message, int node);
    void send_and_enter(Identifier& identifier, const Message& message, IdState state);
    void await_answer(Identifier& identifier);
    void give_up(Identifier& identifier);
    void begin_timewait(Identifier& identifier);

    Manager& manager_;
    ManagementPort port_;
    // From the sender's node and id to the identifier that its request made.
    std::map<std::pair<int, std::uint32_t>, std::uint32_t> requests_;
};

}  // namespace hcasim::host::cm
