// One node's connection manager: its identifiers, and their addresses, routes and groups.
// A call that does not suit the identifier's state is refused.
#pragma once

#include <functional>
#include <map>
#include <string>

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
    bool has_listener_on(const EventChannel& channel) const;

    void bind(Identifier& identifier, const Address& address);
    void listen(Identifier& identifier, std::uint32_t backlog);

    // In resolution.cpp.
    void resolve_address(Identifier& identifier, Address source, Address destination, Time timeout);
    void resolve_route(Identifier& identifier, Time timeout);
    void set_route(Identifier& identifier, const PathTerms& path, std::uint16_t destination_lid);

    // In groups.cpp. Returns the number of the membership.
    std::uint32_t join(Identifier& identifier, const Address& group, std::uint64_t user_handle);
    // Returns null if there is no such membership.
    Identifier* member(std::uint32_t membership);
    void leave(Identifier& identifier, std::uint32_t membership);

    // Acts after `delay`, unless the identifier or its device has gone by then.
    void later(const Identifier& identifier, Time delay, std::function<void(Identifier&)> action);
    // Explains a failure that is not that of a call.
    void report_setback(const char* cause, std::string what) const;

    Network& network;
    KernelAdapter& adapter;
    Ports ports;
    Handshake handshake;

private:
    void require_room() const;
    void remove_device();
    // Returns -1 if the address is no node's.
    int node_at(const Address& address) const;
    Time lookup_time() const;

    void ask_neighbour(Identifier& identifier, int node, Time time_left);
    void settle_address(Identifier& identifier, int node);
    void fail_address(Identifier& identifier, Time delay, int error, std::string why);
    void fail_route(Identifier& identifier, Time delay, int error, std::string why);

    ib::Gid group_gid(const Identifier& identifier, const Address& group);

    std::map<std::uint32_t, Identifier> identifiers_;
    std::map<std::uint32_t, std::uint32_t> members_;  // from a membership to its identifier
    std::uint32_t latest_number_ = 0;
};

}  // namespace hcasim::host::cm
