#include "host/kernel/cm/address.h"

#include <cstring>

#include "host/kernel/refusal.h"

namespace hcasim::host::cm {

Address Address::from(const sockaddr_in6& socket_address) {
    Address address{socket_address.sin6_family, {}, ntohs(socket_address.sin6_port)};
    if (address.family == AF_INET) {
        sockaddr_in short_form{};
        std::memcpy(&short_form, &socket_address, sizeof short_form);
        address.host = ib::ipv4_mapped_gid(ntohl(short_form.sin_addr.s_addr));
    } else if (address.family == AF_INET6) {
        std::memcpy(address.host.data(), &socket_address.sin6_addr, address.host.size());
    } else {
        require(address.family == AF_UNSPEC, EAFNOSUPPORT);
    }
    return address;
}

sockaddr_in6 Address::to_socket_address() const {
    sockaddr_in6 result{};
    if (family == AF_INET) {
        const sockaddr_in short_form{AF_INET, htons(port), {htonl(ipv4().value_or(0))}, {}};
        std::memcpy(&result, &short_form, sizeof short_form);
    } else if (family == AF_INET6) {
        result.sin6_family = AF_INET6;
        result.sin6_port = htons(port);
        std::memcpy(&result.sin6_addr, host.data(), host.size());
    }
    return result;
}

std::optional<std::uint32_t> Address::ipv4() const {
    if (!ib::is_ipv4_mapped(host)) {
        return std::nullopt;
    }
    return static_cast<std::uint32_t>(ib::interface_id(host));
}

bool Address::is_wildcard() const {
    return host == ib::Gid{} || ipv4() == INADDR_ANY;
}

bool Address::is_loopback() const {
    return host == ib::make_gid(0, 1) || ipv4() == INADDR_LOOPBACK;
}

bool Address::is_multicast() const {
    return ib::is_multicast(host) || IN_MULTICAST(ipv4().value_or(0));
}

}  // namespace hcasim::host::cm
