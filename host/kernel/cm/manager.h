// One node's connection manager: its identifiers, and their addresses, routes and groups.
// A call that does not suit the identifier's state is refused.
#pragma once

#include <algorithm>
#include <functional>
#include <map>

#include "host/kernel/cm/handshake.h"
#include "host/kernel/cm/identifier.h"
#include "host/kernel/cm/network.h"
#include "host/kernel/cm/ports.h"

namespace hcasim::host::cm {

class Manager {
public:
    Manager(Network& network, KernelAdapter& adapter);

    Identifier& create(EventChannel& channel, std::uint16_t port_space, std::uint8_t qp_type);
    // Tells the peer, if there is one.
    void destroy(Identifier& identifier);
    void destroy_all_of(const EventChannel& channel);
    Identifier* find(std::uint32_t number);
    bool is_full() const;
    bool has_listener_on(const EventChannel& channel) const {
        return std::any_of(identifiers_.begin(), identifiers_.end(), [&](const auto& entry) {
            return entry.second.channel == &channel && entry.second.state == IdState::listening;
        });
    }

    void bind(Identifier& identifier, const Address& address);
    void listen(Identifier& identifier, std::uint32_t backlog);
    void resolve_address(Identifier& identifier, Address source, Address destination, Time timeout);
    void resolve_route(Identifier& identifier, Time delay);
    Time subnet_query_time() const;

    // Returns the number of the membership.
    std::uint32_t join(Identifier& identifier, const Address& group, std::uint64_t user_handle);
    // Returns null if there is no such membership.
    Identifier* member(std::uint32_t membership);
    void leave(Identifier& identifier, std::uint32_t membership);

    // Acts after `delay`, unless the identifier has gone by then.
    void later(const Identifier& identifier, Time delay, std::function<void(Identifier&)> action);

    Network& network;
    KernelAdapter& adapter;
    Ports ports;
    Handshake handshake;

private:
    // Returns -1 if the address is no node's.
    int node_at(const Address& address) const;
    ib::Gid group_gid(const Identifier& identifier, const Address& group);

    std::map<std::uint32_t, Identifier> identifiers_;
    std::map<std::uint32_t, std::uint32_t> members_;  // from a membership to its identifier
    std::uint32_t latest_number_ = 0;
};

}  // namespace hcasim::host::cm
