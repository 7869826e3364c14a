#include "host/kernel/cm/ports.h"

#include <algorithm>

#include "host/kernel/refusal.h"

namespace hcasim::host::cm {
namespace {

// Linux's range for ports that it chooses.
constexpr std::uint32_t first_chosen_port = 32768;
constexpr std::uint32_t chosen_ports = 61000 - first_chosen_port;

bool keeps_to_one_family(const Identifier& identifier, const Address& address) {
    return identifier.one_family.value_or(address.family == AF_INET);
}

// With AF_IB the service id names the port space, so an id of RDMA_PS_IB can take a port of TCP or UDP.
std::uint64_t port_space_for(const Identifier& identifier, const Address& address) {
    if (address.family != AF_IB) {
        return identifier.port_space;
    }
    for (const std::uint64_t space : {RDMA_PS_IB, RDMA_PS_TCP, RDMA_PS_UDP}) {
        if ((identifier.port_space == RDMA_PS_IB || identifier.port_space == space) &&
            ((address.port_space ^ space) & address.service_mask >> 16) == 0) {
            return space;
        }
    }
    refuse(EPROTONOSUPPORT, "sib_sid is {:#x}, which is not in the id's port space, {:#x}",
           address.service_id(), identifier.port_space);
}

}  // namespace

// Nodes start apart, so that a program that mistook its own port for its peer's would fail.
Ports::Ports(int node) : rotation_(7000 + 101 * node) {}

void Ports::bind(Identifier& identifier, Address address) {
    address.port_space = port_space_for(identifier, address);
    address.port &= address.service_mask;
    address.service_mask = UINT64_MAX;
    if (address.port == 0) {
        address.port = unused_port(address);
    }
    require_free(identifier, address, identifier.reuses_address);
    identifier.local = address;
    holders_.emplace_hint(holders_.lower_bound(address.service_id()), address.service_id(), &identifier);
}

void Ports::claim_alone(Identifier& identifier) const {
    require_free(identifier, identifier.local, false);
    identifier.reuses_address = false;
}

void Ports::release(const Identifier& identifier) {
    const auto [first, last] = holders_.equal_range(identifier.local.service_id());
    const auto held =
        std::find_if(first, last, [&](const auto& entry) { return entry.second == &identifier; });
    if (held != last) {
        holders_.erase(held);
    }
}

std::vector<Identifier*> Ports::listeners(std::uint64_t service_id) const {
    std::vector<Identifier*> found;
    for (auto [entry, last] = holders_.equal_range(service_id); entry != last; ++entry) {
        if (entry->second->state == IdState::listening) {
            found.push_back(entry->second);
        }
    }
    return found;
}

// Unlike TCP, rdma_cm says that a port is "in use" only of two equal addresses.
void Ports::require_free(const Identifier& identifier, const Address& address, bool may_share) const {
    for (auto [entry, last] = holders_.equal_range(address.service_id()); entry != last; ++entry) {
        const Identifier& holder = *entry->second;
        const Address& held = holder.local;
        const bool same_family = held.family == address.family;
        if (&holder == &identifier || (may_share && holder.reuses_address) ||
            (!same_family && keeps_to_one_family(holder, held) && keeps_to_one_family(identifier, address))) {
            continue;
        }
        const bool overlaps = address.is_any() || held.is_any();
        if (overlaps || (same_family && held.host == address.host)) {
            refuse(overlaps ? EADDRNOTAVAIL : EADDRINUSE, "port {} is taken: another id {} {}", address.port,
                   holder.state == IdState::listening ? "listens at" : "is bound to", held.text());
        }
    }
}

std::uint16_t Ports::unused_port(Address address) {
    for (std::uint32_t tried = 0; tried < chosen_ports; ++tried) {
        address.port = static_cast<std::uint16_t>(first_chosen_port + rotation_++ % chosen_ports);
        if (holders_.count(address.service_id()) == 0) {
            return address.port;
        }
    }
    refuse(EADDRNOTAVAIL, "all {} ports from {} on are taken", chosen_ports, first_chosen_port);
}

bool serves_family(const Identifier& listener, sa_family_t family) {
    const Address& own = listener.local;
    return own.family == family || own.family == AF_IB ||
           (family != AF_IB && own.is_any() && !keeps_to_one_family(listener, own));
}

}  // namespace hcasim::host::cm
