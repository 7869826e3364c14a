// An address as rdma_cm takes it: an IP address and a port, or a GID and a service id.
#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <optional>
#include <string>

#include "hcasim/ib/gid.h"

namespace hcasim::host::cm {

inline constexpr std::uint16_t default_pkey = 0xffff;

struct Address {
    // Refuses a family that is unknown, or too large for the storage. `field` names it in the refusal.
    template <typename Storage>
    static Address from(const char* field, const Storage& storage) {
        return read(field, &storage, sizeof storage);
    }
    // As much of the sockaddr as fits.
    template <typename Storage>
    void copy_to(Storage& storage) const {
        write(&storage, sizeof storage);
    }
    // Of its sockaddr.
    std::uint16_t size() const;

    std::optional<std::uint32_t> ipv4() const;
    bool is_wildcard() const;
    bool is_loopback() const;
    // Either of those two, which Linux treats alike.
    bool is_any() const { return is_wildcard() || is_loopback(); }
    bool is_multicast() const;
    std::uint64_t service_id() const { return port_space << 16 | port; }

    std::string host_text() const;
    std::string text() const;

    sa_family_t family = AF_UNSPEC;
    ib::Gid host{};  // an IPv4 address is held IPv4-mapped
    std::uint16_t port = 0;
    std::uint64_t port_space = 0;
    std::uint32_t scope = 0;                  // AF_INET6 only
    std::uint64_t service_mask = UINT64_MAX;  // AF_IB only: the bits of the service id that the program chose
    std::uint16_t pkey = default_pkey;        // AF_IB only

private:
    static Address read(const char* field, const void* storage, std::size_t room);
    void write(void* storage, std::size_t room) const;
};

const char* family_name(sa_family_t family);

}  // namespace hcasim::host::cm
