// Which identifiers of a node hold which ports.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "host/kernel/cm/identifier.h"

namespace hcasim::host::cm {

class Ports {
public:
    explicit Ports(int node);

    // Gives the identifier this address, choosing a port in place of 0. Refuses one that is in use.
    void bind(Identifier& identifier, Address address);
    // A listener may not share its port, even if it asked to reuse the address.
    void claim_alone(Identifier& identifier) const;
    void release(const Identifier& identifier);

    // The newest first.
    std::vector<Identifier*> listeners(std::uint64_t service_id) const;

private:
    void require_free(const Identifier& identifier, const Address& address, bool may_share) const;
    std::uint16_t unused_port(Address address);

    std::multimap<std::uint64_t, Identifier*> holders_;  // by service id
    std::uint32_t rotation_;
};

// Whether a listener takes requests that are addressed in this family.
bool serves_family(const Identifier& listener, sa_family_t family);

}  // namespace hcasim::host::cm
