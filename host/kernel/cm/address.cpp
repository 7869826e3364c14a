#include "host/kernel/cm/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

#include "host/kernel/refusal.h"

namespace hcasim::host::cm {
namespace {

// sockaddr_ib, which no header of the kernel's exports. All but its first and last fields are big-endian.
struct InfinibandSocketAddress {
    sa_family_t family;
    std::uint16_t pkey;
    std::uint32_t flow_info;
    ib::Gid gid;
    std::uint64_t service_id;
    std::uint64_t service_mask;
    std::uint64_t scope;
};

union SocketAddress {
    InfinibandSocketAddress ib;
    sockaddr_in ipv4;
    sockaddr_in6 ipv6;
};

}  // namespace

const char* family_name(sa_family_t family) {
    return family == AF_INET ? "AF_INET" : family == AF_INET6 ? "AF_INET6" : "AF_IB";
}

Address Address::read(const char* field, const void* storage, std::size_t room) {
    SocketAddress given{};
    std::memcpy(&given, storage, std::min(room, sizeof given));
    Address address{given.ib.family};
    require(address.size() != 0, EINVAL, "{} has the family {}, which is not AF_INET, AF_INET6 or AF_IB",
            field, address.family);
    require(address.size() <= room, EINVAL, "{} has the family AF_IB, and this command takes only IP", field);
    if (address.family == AF_INET) {
        address.host = ib::ipv4_mapped_gid(ntohl(given.ipv4.sin_addr.s_addr));
        address.port = ntohs(given.ipv4.sin_port);
    } else if (address.family == AF_INET6) {
        std::memcpy(address.host.data(), &given.ipv6.sin6_addr, address.host.size());
        address.port = ntohs(given.ipv6.sin6_port);
        address.scope = given.ipv6.sin6_scope_id;
    } else {
        address.host = given.ib.gid;
        address.port = static_cast<std::uint16_t>(be64toh(given.ib.service_id));
        address.port_space = be64toh(given.ib.service_id) >> 16;
        address.service_mask = be64toh(given.ib.service_mask);
        address.pkey = ntohs(given.ib.pkey);
    }
    return address;
}

void Address::write(void* storage, std::size_t room) const {
    SocketAddress result{};
    if (family == AF_INET) {
        result.ipv4 = {AF_INET, htons(port), {htonl(ipv4().value_or(0))}, {}};
    } else if (family == AF_INET6) {
        result.ipv6 = {AF_INET6, htons(port), 0, {}, scope};
        std::memcpy(&result.ipv6.sin6_addr, host.data(), host.size());
    } else {
        result.ib = {family, htons(pkey), 0, host, htobe64(service_id()), htobe64(service_mask), 0};
    }
    std::memcpy(storage, &result, std::min<std::size_t>(room, size()));
}

std::uint16_t Address::size() const {
    switch (family) {
        case AF_INET:
            return sizeof(sockaddr_in);
        case AF_INET6:
            return sizeof(sockaddr_in6);
        case AF_IB:
            return sizeof(InfinibandSocketAddress);
        default:
            return 0;
    }
}

std::optional<std::uint32_t> Address::ipv4() const {
    if (family != AF_INET) {
        return std::nullopt;
    }
    return static_cast<std::uint32_t>(ib::interface_id(host));
}

bool Address::is_wildcard() const {
    return host == ib::Gid{} || ipv4() == INADDR_ANY;
}

bool Address::is_loopback() const {
    return family == AF_INET ? ipv4() == INADDR_LOOPBACK : host == ib::make_gid(0, 1);
}

bool Address::is_multicast() const {
    return ib::is_multicast(host) || IN_MULTICAST(ipv4().value_or(0));
}

std::string Address::host_text() const {
    std::array<char, INET6_ADDRSTRLEN> text{};
    const bool is_short = family == AF_INET;
    return inet_ntop(is_short ? AF_INET : AF_INET6, &host[is_short ? host.size() - sizeof(in_addr) : 0],
                     text.data(), text.size());
}

std::string Address::text() const {
    return family == AF_INET ? fmt::format("{}:{}", host_text(), port)
                             : fmt::format("[{}]:{}", host_text(), port);
}

}  // namespace hcasim::host::cm
