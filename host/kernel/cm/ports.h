// Which identifiers of a node hold which ports. A node has one address, so ports alone tell them apart.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "host/kernel/cm/identifier.h"

namespace hcasim::host::cm {

class Ports {
public:
    explicit Ports(int node);

    // Gives the identifier this address, choosing a port in place of 0. Refuses one that is in use.
    void bind(Identifier& identifier, Address address);
    // A listener may not share its port, even if it asked to reuse the address.
    void require_exclusive(const Identifier& identifier) const;
    void release(const Identifier& identifier);

    Identifier* listener(std::uint16_t port_space, const Address& destination) const;

private:
    using Key = std::pair<std::uint16_t, std::uint16_t>;  // the port space and the port

    bool is_free(const Identifier& identifier, const Address& address, bool may_share) const;
    std::uint16_t unused_port(std::uint16_t port_space);

    std::multimap<Key, Identifier*> holders_;
    std::uint32_t rotation_;
};

}  // namespace hcasim::host::cm
