#include "host/preload/calls/network.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <cstring>

#include "host/preload/calls/calls.h"
#include "host/preload/calls/descriptors.h"
#include "host/preload/calls/netlink.h"
#include "host/preload/waiting.h"

namespace hcasim::preload {
namespace {

constexpr std::uint16_t ssh_port = 22;

// The port that this process last bound for IPv6 alone.
std::uint16_t ipv6_only_port = 0;

int get_option(long socket, int level, int name) {
    int value = -1;
    socklen_t size = sizeof value;
    raw(SYS_getsockopt, socket, level, name, &value, &size);
    return value;
}

void set_option(long socket, int level, int name, int value) {
    raw(SYS_setsockopt, socket, level, name, &value, sizeof value);
}

bool is_in_run(std::uint32_t host) {
    return host / protocol::address_block_size == settings().address / protocol::address_block_size;
}

// Returns whether the socket has an Internet address, which may still be the wildcard with port 0.
bool get_address(long call, long socket, sockaddr_in6& address) {
    socklen_t size = sizeof address;
    return !failed(raw(call, socket, &address, &size)) &&
           (address.sin6_family == AF_INET || address.sin6_family == AF_INET6);
}

void bind_if_unbound(long socket) {
    sockaddr_in6 bound{};
    NodeAddress own;
    if (get_address(SYS_getsockname, socket, bound) && bound.sin6_port == 0 &&
        own.assign(&bound, sizeof bound)) {
        raw(SYS_bind, socket, own.address(), sizeof bound);
    }
}

// Linux keeps the remains of a closed connection for a minute of real time, so they may be an earlier run's.
// It lets a socket bind over them only if both have SO_REUSEADDR.
void let_remains_be_reused(long socket) {
    sockaddr_in6 bound{};
    if (get_address(SYS_getsockname, socket, bound) && bound.sin6_port != 0 && is_stream(socket)) {
        set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    }
}

// Also true if the host does not say.
bool has_remains(const NodeAddress& address, std::uint8_t family) {
    struct {
        nlmsghdr header;
        inet_diag_req_v2 body;
    } request{{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0}, {}};
    request.body.sdiag_family = family;
    request.body.sdiag_protocol = IPPROTO_TCP;
    request.body.idiag_states = 1U << TCP_FIN_WAIT1 | 1U << TCP_FIN_WAIT2 | 1U << TCP_TIME_WAIT |
                                1U << TCP_LAST_ACK | 1U << TCP_CLOSING;
    request.body.id.idiag_sport = htons(address.port());
    const long socket = raw(SYS_socket, AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    nlmsghdr first{};
    raw(SYS_write, socket, &request, sizeof request);
    raw(SYS_recvfrom, socket, &first, sizeof first, MSG_DONTWAIT, nullptr, nullptr);
    raw(SYS_close, socket);
    return first.nlmsg_type != NLMSG_DONE;
}

long bind_over_remains(const Syscall& bind, const NodeAddress& address) {
    const int socket = bind.get<int>(0);
    long result = bind.run();
    if (result == -EADDRINUSE && is_stream(socket) && get_option(socket, SOL_SOCKET, SO_REUSEADDR) == 0 &&
        (has_remains(address, AF_INET) || has_remains(address, AF_INET6))) {
        set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
        result = bind.run();
        set_option(socket, SOL_SOCKET, SO_REUSEADDR, 0);
    }
    return result;
}

}  // namespace

bool NodeAddress::assign(const void* address, socklen_t size) {
    if (address == nullptr || size < sizeof ipv4_) {
        return false;
    }
    std::memcpy(&ipv6_, address, std::min<std::size_t>(size, sizeof ipv6_));
    const bool is_ipv6 = ipv6_.sin6_family == AF_INET6 && size >= offsetof(sockaddr_in6, sin6_scope_id);
    std::uint32_t host = INADDR_ANY;
    if (ipv4_.sin_family == AF_INET) {
        host = ntohl(ipv4_.sin_addr.s_addr);
    } else if (is_ipv6 && IN6_IS_ADDR_V4MAPPED(&ipv6_.sin6_addr)) {
        host = ntohl(ipv6_.sin6_addr.s6_addr32[3]);
    } else if (!is_ipv6 ||
               (!IN6_IS_ADDR_UNSPECIFIED(&ipv6_.sin6_addr) && !IN6_IS_ADDR_LOOPBACK(&ipv6_.sin6_addr))) {
        return false;
    }
    if (host == INADDR_ANY || host == INADDR_LOOPBACK) {
        host = settings().address;
        set_host(host);
    }
    return is_in_run(host);
}

bool NodeAddress::localise(int socket, const void* address, socklen_t size) {
    if (!assign(address, size)) {
        return false;
    }
    bind_if_unbound(socket);
    return true;
}

void NodeAddress::set_host(std::uint32_t host) {
    if (ipv4_.sin_family == AF_INET) {
        ipv4_.sin_addr.s_addr = htonl(host);
    } else {
        ipv6_.sin6_addr = {};
        ipv6_.sin6_addr.s6_addr32[2] = htonl(0xffff);
        ipv6_.sin6_addr.s6_addr32[3] = htonl(host);
    }
}

long with_node_address(const Syscall& call, std::size_t index) {
    NodeAddress destination;
    const auto size = std::min<socklen_t>(call.get<socklen_t>(index + 1), sizeof(sockaddr_in6));
    if (!destination.localise(call.get<int>(0), call.get<const void*>(index), size)) {
        return call.run_until_signal();
    }
    return call.with(index, destination.address()).with(index + 1, size).run_until_signal();
}

bool has_foreign_peer(long socket) {
    sockaddr_in6 peer{};
    NodeAddress inside;
    // A peer in the run never shows as localhost, which assign() would change.
    return get_address(SYS_getpeername, socket, peer) &&
           (!inside.assign(&peer, sizeof peer) || std::memcmp(inside.address(), &peer, sizeof peer) != 0);
}

void note_local_peer(long socket) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (get_option(socket, SOL_SOCKET, SO_DOMAIN) == AF_UNIX && is_stream(socket) &&
        !failed(raw(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &size)) &&
        (peer.pid == 0 || raw(SYS_kill, peer.pid, 0) != -ESRCH) &&
        ask(protocol::Call::is_member, {peer.pid}).value == 0) {
        descriptor(socket).watches_outside = true;
    }
}

bool is_stream(long socket) {
    return get_option(socket, SOL_SOCKET, SO_TYPE) == SOCK_STREAM;
}

long call_socket(const Syscall& call) {
    const int family = call.get<int>(0);
    const int kind = call.get<int>(2);
    if (family == AF_NETLINK && (kind == NETLINK_ROUTE || kind == NETLINK_RDMA) && process.trapping) {
        return open_netlink_socket(call.get<int>(1), kind);
    }
    // The host would list its real devices. Without netlink, libibverbs reads sysfs.
    if (family == AF_NETLINK && kind == NETLINK_RDMA) {
        return -EPROTONOSUPPORT;
    }
    const long socket = call.run();
    if (!failed(socket) && (family == AF_INET || family == AF_INET6)) {
        // Nagle's algorithm would hold bytes back by the wall clock.
        set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
        set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    }
    return socket;
}

long call_setsockopt(const Syscall& call) {
    const int socket = call.get<int>(0);
    const int level = call.get<int>(1);
    const int name = call.get<int>(2);
    const long result = call.run();
    if (result == 0 && level == IPPROTO_TCP && (name == TCP_NODELAY || name == TCP_CORK)) {
        set_option(socket, level, name, name == TCP_NODELAY ? 1 : 0);
    } else if (result == 0 && level == IPPROTO_IPV6 && name == IPV6_V6ONLY) {
        // A node's IPv6 address is an IPv4-mapped one.
        descriptor(socket).ipv6_only = get_option(socket, level, name) == 1;
        set_option(socket, level, name, 0);
    }
    return result;
}

long call_bind(const Syscall& call) {
    const int socket = call.get<int>(0);
    const auto size = std::min<socklen_t>(call.get<socklen_t>(2), sizeof(sockaddr_in6));
    NodeAddress own;
    if (!own.assign(call.get<const void*>(1), size)) {
        return call.run();
    }
    const Syscall bind = call.with(1, own.address()).with(2, size);
    long result = bind_over_remains(bind, own);
    // One port for IPv4 and again for IPv6 alone: the first socket serves both, and the second stands aside.
    if (result == -EADDRINUSE && (descriptor(socket).ipv6_only || own.port() == ipv6_only_port)) {
        own.set_host(settings().address + protocol::spare_address_offset);
        result = bind_over_remains(bind, own);
    }
    if (descriptor(socket).ipv6_only) {
        ipv6_only_port = own.port();
    }
    return result;
}

long call_listen(const Syscall& call) {
    const int socket = call.get<int>(0);
    bind_if_unbound(socket);
    let_remains_be_reused(socket);
    const long result = call.run();
    sockaddr_in6 bound{};
    if (result == 0 && get_address(SYS_getsockname, socket, bound)) {
        const Hook hook;
        ask(protocol::Call::listening, {ntohs(bound.sin6_port)});
    }
    return result;
}

long call_connect(const Syscall& call) {
    let_remains_be_reused(call.get<int>(0));
    if (!on_simulated_time()) {
        return with_node_address(call, 1);
    }
    const Hook hook;
    made_progress();
    NodeAddress destination;
    destination.assign(call.get<const void*>(1), call.get<socklen_t>(2));
    const auto family = static_cast<const sockaddr*>(destination.address())->sa_family;
    const bool is_internet = family == AF_INET || family == AF_INET6;
    if (is_internet && destination.port() == ssh_port) {
        ask(protocol::Call::remote_shell);
    }
    // Local sockets are free: whether the C library tries one, as for nscd, depends on the host.
    now() += is_internet ? settings().costs.system_call : Time{};
    catch_up_fully();
    const long result = with_node_address(call, 1);
    if (result == 0 || result == -EINPROGRESS) {
        note_local_peer(call.get<int>(0));
        notify_io();
    }
    return result;
}

}  // namespace hcasim::preload
