// Route netlink, as getifaddrs and `ip` use it. The program holds a local socket that is connected to itself,
// on which we send the answer in place of each request. So it polls, peeks and blocks as any socket does.
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "hcasim/ib/gid.h"
#include "host/preload/calls/calls.h"
#include "host/preload/calls/descriptors.h"
#include "host/preload/calls/interfaces.h"

namespace hcasim::preload {
namespace {

std::uint32_t netlink_port_of(int socket) {
    return 4096 + socket;
}

// The start of a request: all that we look at.
struct RouteRequest {
    nlmsghdr header;
    ifinfomsg link;  // every kind of request begins with the family
    std::array<char, 96> attributes;

    bool is_dump() const { return (header.nlmsg_flags & NLM_F_DUMP) != 0; }
    bool asks_for(int family) const { return link.ifi_family == AF_UNSPEC || link.ifi_family == family; }

    bool names(const NodeInterface& interface) const {
        rtattr attribute{};
        for (std::size_t at = 0; at + sizeof attribute + IFNAMSIZ <= attributes.size();
             at += std::max<std::size_t>(RTA_ALIGN(attribute.rta_len), sizeof attribute)) {
            std::memcpy(&attribute, &attributes[at], sizeof attribute);
            const std::string_view name = interface.name.data();
            if (attribute.rta_type == IFLA_IFNAME &&
                std::memcmp(&attributes[at + sizeof attribute], name.data(), name.size() + 1) == 0) {
                return true;
            }
        }
        return link.ifi_index == interface.number;
    }
};

class RouteAnswer {
public:
    RouteAnswer(int socket, const RouteRequest& request) : socket_(socket), request_(request) {}

    template <class Body>
    RouteAnswer& begin(std::uint16_t type, const Body& body) {
        const std::uint16_t flags = request_.is_dump() && type != NLMSG_ERROR ? NLM_F_MULTI : 0;
        const nlmsghdr header{0, type, flags, request_.header.nlmsg_seq, netlink_port_of(socket_)};
        bytes_ = {};
        size_ = 0;
        append(&header, sizeof header);
        append(&body, sizeof body);
        return *this;
    }

    RouteAnswer& add(std::uint16_t type, const void* data, std::size_t size) {
        const rtattr attribute{static_cast<std::uint16_t>(RTA_LENGTH(size)), type};
        append(&attribute, sizeof attribute);
        append(data, size);
        return *this;
    }
    RouteAnswer& add(std::uint16_t type, std::uint32_t value) { return add(type, &value, sizeof value); }
    RouteAnswer& add_text(std::uint16_t type, std::string_view text) {
        return add(type, text.data(), text.size() + 1);
    }

    void send() {
        std::memcpy(bytes_.data(), &size_, sizeof size_);
        raw(SYS_sendto, socket_, bytes_.data(), size_, MSG_DONTWAIT, nullptr, 0);
    }

private:
    void append(const void* data, std::size_t size) {
        std::memcpy(&bytes_[size_], data, size);
        size_ += NLMSG_ALIGN(size);
    }

    int socket_;
    const RouteRequest& request_;
    std::array<char, 256> bytes_{};
    std::uint32_t size_ = 0;
};

void answer_link(RouteAnswer& answer, const NodeInterface& interface) {
    constexpr std::uint8_t operational = 6;
    const auto type = static_cast<std::uint16_t>(interface.type);
    answer.begin(RTM_NEWLINK, ifinfomsg{AF_UNSPEC, 0, type, interface.number, interface.flags, 0})
        .add_text(IFLA_IFNAME, interface.name.data())
        .add(IFLA_MTU, interface.mtu)
        .add(IFLA_TXQLEN, 0)
        .add(IFLA_OPERSTATE, &operational, sizeof operational)
        .add(IFLA_ADDRESS, interface.hardware_address.data(), interface.hardware_address_size)
        .send();
}

void answer_address(RouteAnswer& answer, const NodeInterface& interface) {
    const bool is_loopback = (interface.flags & IFF_LOOPBACK) != 0;
    const std::uint8_t scope = is_loopback ? RT_SCOPE_HOST : RT_SCOPE_UNIVERSE;
    answer
        .begin(RTM_NEWADDR, ifaddrmsg{AF_INET, interface.prefix_length, IFA_F_PERMANENT, scope,
                                      static_cast<std::uint32_t>(interface.number)})
        .add(IFA_ADDRESS, htonl(interface.address))
        .add(IFA_LOCAL, htonl(interface.address))
        .add_text(IFA_LABEL, interface.name.data());
    if (!is_loopback) {
        answer.add(IFA_BROADCAST, htonl(interface.broadcast()));
    }
    answer.send();
}

// A node's IPv6 address is the IPv4-mapped one. With none, getaddrinfo would refuse even the IPv6 wildcard.
void answer_ipv6_address(RouteAnswer& answer, const NodeInterface& interface) {
    const bool is_loopback = (interface.flags & IFF_LOOPBACK) != 0;
    const ib::Gid address = is_loopback ? ib::make_gid(0, 1) : ib::ipv4_mapped_gid(interface.address);
    const std::uint8_t prefix_length = is_loopback ? 128 : 96 + interface.prefix_length;
    const std::uint8_t scope = is_loopback ? RT_SCOPE_HOST : RT_SCOPE_UNIVERSE;
    answer
        .begin(RTM_NEWADDR, ifaddrmsg{AF_INET6, prefix_length, IFA_F_PERMANENT, scope,
                                      static_cast<std::uint32_t>(interface.number)})
        .add(IFA_ADDRESS, address.data(), address.size())
        .send();
}

void answer_route(RouteAnswer& answer, const NodeInterface& interface) {
    answer
        .begin(RTM_NEWROUTE, rtmsg{AF_INET, interface.prefix_length, 0, 0, RT_TABLE_MAIN, RTPROT_KERNEL,
                                   RT_SCOPE_LINK, RTN_UNICAST, 0})
        .add(RTA_DST, htonl(interface.address & interface.netmask()))
        .add(RTA_PREFSRC, htonl(interface.address))
        .add(RTA_OIF, interface.number)
        .send();
}

void answer_request(int socket, const RouteRequest& request) {
    RouteAnswer answer(socket, request);
    const std::uint16_t type = request.header.nlmsg_type;
    // The low bits of a type say whether it makes, deletes, gets or sets.
    const bool is_listing = type % 4 == RTM_GETLINK % 4 && request.is_dump();
    int error = type == RTM_GETLINK ? -ENODEV : -EOPNOTSUPP;
    for (const NodeInterface& interface : node_interfaces()) {
        if (type == RTM_GETLINK && (is_listing || request.names(interface))) {
            answer_link(answer, interface);
            error = 0;
        } else if (type == RTM_GETADDR && is_listing) {
            if (request.asks_for(AF_INET)) {
                answer_address(answer, interface);
            }
            if (request.asks_for(AF_INET6)) {
                answer_ipv6_address(answer, interface);
            }
        } else if (type == RTM_GETROUTE && request.asks_for(AF_INET) &&
                   (interface.flags & IFF_LOOPBACK) == 0) {
            answer_route(answer, interface);
            error = 0;
        }
    }
    if (is_listing) {
        answer.begin(NLMSG_DONE, 0).send();
    } else if (error != 0 || (request.header.nlmsg_flags & NLM_F_ACK) != 0) {
        answer.begin(NLMSG_ERROR, nlmsgerr{error, request.header}).send();
    }
}

long take_request(int socket, const iovec* parts, std::size_t count) {
    RouteRequest request{};
    std::size_t size = 0;
    for (const iovec* part = parts; part != parts + count; size += part++->iov_len) {
        if (size < sizeof request) {
            std::memcpy(reinterpret_cast<char*>(&request) + size, part->iov_base,
                        std::min(part->iov_len, sizeof request - size));
        }
    }
    if (size >= sizeof request.header) {
        answer_request(socket, request);
    }
    return static_cast<long>(size);
}

void store_netlink_address(void* place, socklen_t* room, std::uint32_t port) {
    const sockaddr_nl address{AF_NETLINK, 0, port, 0};
    if (place != nullptr && room != nullptr) {
        std::memcpy(place, &address, std::min<std::size_t>(*room, sizeof address));
        *room = sizeof address;
    }
}

// Answers must seem to come from the kernel, whose port is 0.
long receive_answer(const Syscall& call) {
    if (call.number == SYS_recvfrom) {
        store_netlink_address(call.get<void*>(4), call.get<socklen_t*>(5), 0);
        return call_receive(call.with(4, nullptr).with(5, nullptr));
    }
    msghdr& message = *call.get<msghdr*>(1);
    socklen_t room = message.msg_namelen;
    const long result = call_receive(call);
    store_netlink_address(message.msg_name, &room, 0);
    message.msg_namelen = room;
    return result;
}

}  // namespace

long open_route_socket(int type) {
    const long socket = raw(SYS_socket, AF_UNIX, SOCK_DGRAM | (type & (SOCK_CLOEXEC | SOCK_NONBLOCK)), 0);
    if (!failed(socket)) {
        // Binding to no name makes the kernel choose one.
        sockaddr_un own{AF_UNIX, {}};
        socklen_t size = sizeof own;
        raw(SYS_bind, socket, &own, sizeof own.sun_family);
        raw(SYS_getsockname, socket, &own, &size);
        raw(SYS_connect, socket, &own, size);
        descriptor(socket).is_route_socket = true;
    }
    return socket;
}

bool is_route_socket_call(const Syscall& call) {
    switch (call.number) {
        case SYS_bind:
        case SYS_connect:
        case SYS_getsockname:
        case SYS_setsockopt:
        case SYS_write:
        case SYS_sendto:
        case SYS_sendmsg:
        case SYS_recvfrom:
        case SYS_recvmsg:
            return descriptor(call.get<int>(0)).is_route_socket;
        default:
            return false;
    }
}

long call_on_route_socket(const Syscall& call) {
    const int socket = call.get<int>(0);
    if (call.number == SYS_setsockopt) {
        return call.get<int>(1) == SOL_SOCKET ? call.run() : 0;
    }
    if (call.words[1] == 0 && call.number != SYS_recvfrom) {
        return -EFAULT;
    }
    const iovec whole{call.get<void*>(1), call.get<std::size_t>(2)};
    switch (call.number) {
        case SYS_getsockname:
            store_netlink_address(call.get<void*>(1), call.get<socklen_t*>(2), netlink_port_of(socket));
            return 0;
        case SYS_write:
        case SYS_sendto:
            return take_request(socket, &whole, 1);
        case SYS_sendmsg:
            return take_request(socket, call.get<msghdr*>(1)->msg_iov, call.get<msghdr*>(1)->msg_iovlen);
        case SYS_recvfrom:
        case SYS_recvmsg:
            return receive_answer(call);
        default:
            return 0;
    }
}

}  // namespace hcasim::preload
