// An IP address and a port, as rdma_cm takes them.
#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <optional>

#include "hcasim/ib/gid.h"

namespace hcasim::host::cm {

struct Address {
    // Refuses a family other than IPv4, IPv6 and none.
    static Address from(const sockaddr_in6& socket_address);
    // The ABI holds an IPv4 address at the start of this type.
    sockaddr_in6 to_socket_address() const;

    std::optional<std::uint32_t> ipv4() const;
    bool is_wildcard() const;
    bool is_loopback() const;
    bool is_multicast() const;

    sa_family_t family = AF_UNSPEC;
    ib::Gid host{};  // an IPv4 address is held IPv4-mapped
    std::uint16_t port = 0;
};

}  // namespace hcasim::host::cm
