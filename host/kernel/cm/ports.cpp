#include "host/kernel/cm/ports.h"

#include <algorithm>

#include "host/kernel/refusal.h"

namespace hcasim::host::cm {
namespace {

// Linux's range for ports that it chooses.
constexpr std::uint32_t first_chosen_port = 32768;
constexpr std::uint32_t chosen_ports = 61000 - first_chosen_port;

bool serves_one_family(const Identifier& identifier, const Address& address) {
    return identifier.one_family.value_or(address.family == AF_INET);
}

}  // namespace

// Nodes start apart, so that a program that mistook its own port for its peer's would fail.
Ports::Ports(int node) : rotation_(7000 + 101 * node) {}

void Ports::bind(Identifier& identifier, Address address) {
    if (address.port == 0) {
        address.port = unused_port(identifier.port_space);
    }
    require(is_free(identifier, address, identifier.reuses_address), EADDRINUSE);
    identifier.local = address;
    holders_.emplace(Key{identifier.port_space, address.port}, &identifier);
}

void Ports::require_exclusive(const Identifier& identifier) const {
    require(is_free(identifier, identifier.local, false), EADDRINUSE);
}

void Ports::release(const Identifier& identifier) {
    const auto [first, last] = holders_.equal_range({identifier.port_space, identifier.local.port});
    const auto held =
        std::find_if(first, last, [&](const auto& entry) { return entry.second == &identifier; });
    if (held != last) {
        holders_.erase(held);
    }
}

Identifier* Ports::listener(std::uint16_t port_space, const Address& destination) const {
    Identifier* found = nullptr;
    const auto [first, last] = holders_.equal_range({port_space, destination.port});
    for (auto entry = first; entry != last; ++entry) {
        Identifier& holder = *entry->second;
        const bool same_family = holder.local.family == destination.family;
        if (holder.state == IdState::listening &&
            (same_family || (found == nullptr && !serves_one_family(holder, holder.local)))) {
            found = &holder;
        }
    }
    return found;
}

bool Ports::is_free(const Identifier& identifier, const Address& address, bool may_share) const {
    const auto [first, last] = holders_.equal_range({identifier.port_space, address.port});
    return std::all_of(first, last, [&](const auto& entry) {
        const Identifier& holder = *entry.second;
        return &holder == &identifier ||
               (may_share && holder.reuses_address && holder.state != IdState::listening) ||
               (holder.local.family != address.family && serves_one_family(holder, holder.local) &&
                serves_one_family(identifier, address));
    });
}

std::uint16_t Ports::unused_port(std::uint16_t port_space) {
    for (std::uint32_t tried = 0; tried < chosen_ports; ++tried) {
        const auto port = static_cast<std::uint16_t>(first_chosen_port + rotation_++ % chosen_ports);
        if (holders_.count({port_space, port}) == 0) {
            return port;
        }
    }
    refuse(EADDRNOTAVAIL);
}

}  // namespace hcasim::host::cm
