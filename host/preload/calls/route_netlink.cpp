// Route netlink, as getifaddrs and `ip` use it.
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/in.h>

#include <cerrno>
#include <cstring>

#include "hcasim/ib/gid.h"
#include "host/preload/calls/interfaces.h"
#include "host/preload/calls/netlink.h"

namespace hcasim::preload {
namespace {

using protocol::NetlinkMessage;
using protocol::NetlinkRequest;

NetlinkMessage link_message(const NetlinkRequest& request, const NodeInterface& interface) {
    constexpr std::uint8_t operational = 6;
    const auto type = static_cast<std::uint16_t>(interface.type);
    return NetlinkMessage(request, RTM_NEWLINK)
        .body(ifinfomsg{AF_UNSPEC, 0, type, interface.number, interface.flags, 0})
        .add_text(IFLA_IFNAME, interface.name.data())
        .add(IFLA_MTU, interface.mtu)
        .add(IFLA_TXQLEN, 0)
        .add(IFLA_OPERSTATE, operational)
        .add(IFLA_ADDRESS, interface.hardware_address.data(), interface.hardware_address_size);
}

NetlinkMessage address_message(const NetlinkRequest& request, const NodeInterface& interface) {
    const bool is_loopback = (interface.flags & IFF_LOOPBACK) != 0;
    const std::uint8_t scope = is_loopback ? RT_SCOPE_HOST : RT_SCOPE_UNIVERSE;
    NetlinkMessage message(request, RTM_NEWADDR);
    message
        .body(ifaddrmsg{AF_INET, interface.prefix_length, IFA_F_PERMANENT, scope,
                        static_cast<std::uint32_t>(interface.number)})
        .add(IFA_ADDRESS, htonl(interface.address))
        .add(IFA_LOCAL, htonl(interface.address))
        .add_text(IFA_LABEL, interface.name.data());
    return is_loopback ? message : message.add(IFA_BROADCAST, htonl(interface.broadcast()));
}

// A node's IPv6 address is the IPv4-mapped one. With none, getaddrinfo would refuse even the IPv6 wildcard.
NetlinkMessage ipv6_address_message(const NetlinkRequest& request, const NodeInterface& interface) {
    const bool is_loopback = (interface.flags & IFF_LOOPBACK) != 0;
    const ib::Gid address = is_loopback ? ib::make_gid(0, 1) : ib::ipv4_mapped_gid(interface.address);
    const std::uint8_t prefix_length = is_loopback ? 128 : 96 + interface.prefix_length;
    const std::uint8_t scope = is_loopback ? RT_SCOPE_HOST : RT_SCOPE_UNIVERSE;
    return NetlinkMessage(request, RTM_NEWADDR)
        .body(ifaddrmsg{AF_INET6, prefix_length, IFA_F_PERMANENT, scope,
                        static_cast<std::uint32_t>(interface.number)})
        .add(IFA_ADDRESS, address.data(), address.size());
}

NetlinkMessage route_message(const NetlinkRequest& request, const NodeInterface& interface) {
    return NetlinkMessage(request, RTM_NEWROUTE)
        .body(rtmsg{AF_INET, interface.prefix_length, 0, 0, RT_TABLE_MAIN, RTPROT_KERNEL, RT_SCOPE_LINK,
                    RTN_UNICAST, 0})
        .add(RTA_DST, htonl(interface.address & interface.netmask()))
        .add(RTA_PREFSRC, htonl(interface.address))
        .add(RTA_OIF, interface.number);
}

}  // namespace

int answer_route_request(int socket, const NetlinkRequest& request) {
    const std::uint16_t type = request.header.nlmsg_type;
    // Every kind of request begins with the family, as this one does.
    ifinfomsg link{};
    std::memcpy(&link, request.payload.data(), sizeof link);
    const auto asks_for = [&](int family) {
        return link.ifi_family == AF_UNSPEC || link.ifi_family == family;
    };
    // The low bits of a type say whether it makes, deletes, gets or sets.
    const bool is_listing = type % 4 == RTM_GETLINK % 4 && request.is_dump();
    bool found = is_listing;
    const auto send = [&](const NetlinkMessage& message) {
        send_netlink_answer(socket, message.bytes());
        found = true;
    };
    for (const NodeInterface& interface : node_interfaces()) {
        const bool is_named = link.ifi_index == interface.number ||
                              request.text(IFLA_IFNAME, sizeof link) == interface.name.data();
        if (type == RTM_GETLINK && (is_listing || is_named)) {
            send(link_message(request, interface));
        }
        if (type == RTM_GETADDR && is_listing && asks_for(AF_INET)) {
            send(address_message(request, interface));
        }
        if (type == RTM_GETADDR && is_listing && asks_for(AF_INET6)) {
            send(ipv6_address_message(request, interface));
        }
        if (type == RTM_GETROUTE && asks_for(AF_INET) && (interface.flags & IFF_LOOPBACK) == 0) {
            send(route_message(request, interface));
        }
    }
    if (found) {
        return 0;
    }
    return type == RTM_GETLINK ? -ENODEV : -EOPNOTSUPP;
}

}  // namespace hcasim::preload
