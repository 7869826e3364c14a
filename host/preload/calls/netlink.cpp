#include "host/preload/calls/netlink.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "host/preload/calls/calls.h"
#include "host/preload/calls/descriptors.h"
#include "host/preload/thread.h"

namespace hcasim::preload {
namespace {

std::uint32_t netlink_port_of(int socket) {
    return 4096 + socket;
}

// The simulator gives one message at a time.
int answer_rdma_request(int socket, const protocol::NetlinkRequest& request) {
    const Hook hook;
    auto& text = thread.slot->text;
    static_assert(sizeof text == sizeof request);
    for (long number = 0;; ++number) {
        std::memcpy(text.data(), &request, sizeof request);
        const long size = ask(protocol::Call::rdma_netlink, {number}).value;
        if (size <= 0) {
            return static_cast<int>(size);
        }
        send_netlink_answer(socket, {text.data(), static_cast<std::size_t>(size)});
    }
}

void answer_request(int socket, const protocol::NetlinkRequest& request) {
    using protocol::NetlinkMessage;
    const int error = descriptor(socket).is_rdma_netlink ? answer_rdma_request(socket, request)
                                                         : answer_route_request(socket, request);
    if (error == 0 && request.is_dump()) {
        send_netlink_answer(socket, NetlinkMessage(request, NLMSG_DONE).body(0).bytes());
    } else if (error != 0 || (request.header.nlmsg_flags & NLM_F_ACK) != 0) {
        send_netlink_answer(
            socket, NetlinkMessage(request, NLMSG_ERROR).body(nlmsgerr{error, request.header}).bytes());
    }
}

long take_request(int socket, const iovec* parts, std::size_t count) {
    protocol::NetlinkRequest request;
    std::size_t size = 0;
    for (const iovec* part = parts; part != parts + count; size += part++->iov_len) {
        if (size < sizeof request) {
            std::memcpy(reinterpret_cast<char*>(&request) + size, part->iov_base,
                        std::min(part->iov_len, sizeof request - size));
        }
    }
    if (size >= sizeof request.header) {
        request.header.nlmsg_pid = netlink_port_of(socket);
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

// RDMA netlink takes no time, just as sysfs, so it does not matter which of the two a library reads.
long receive_message(const Syscall& call, std::size_t flags_index) {
    const long result = descriptor(call.get<int>(0)).is_rdma_netlink
                            ? call.with(flags_index, call.get<int>(flags_index) | MSG_DONTWAIT).run()
                            : -EAGAIN;
    return result != -EAGAIN ? result : call_receive(call);
}

// Answers must seem to come from the kernel, whose port is 0.
long receive_answer(const Syscall& call) {
    if (call.number == SYS_recvfrom) {
        store_netlink_address(call.get<void*>(4), call.get<socklen_t*>(5), 0);
        return receive_message(call.with(4, nullptr).with(5, nullptr), 3);
    }
    msghdr& message = *call.get<msghdr*>(1);
    socklen_t room = message.msg_namelen;
    const long result = receive_message(call, 2);
    store_netlink_address(message.msg_name, &room, 0);
    message.msg_namelen = room;
    return result;
}

}  // namespace

void send_netlink_answer(int socket, std::string_view message) {
    raw(SYS_sendto, socket, message.data(), message.size(), MSG_DONTWAIT, nullptr, 0);
}

long open_netlink_socket(int type, int family) {
    const long socket = raw(SYS_socket, AF_UNIX, SOCK_DGRAM | (type & (SOCK_CLOEXEC | SOCK_NONBLOCK)), 0);
    if (!failed(socket)) {
        // Binding to no name makes the kernel choose one.
        sockaddr_un own{AF_UNIX, {}};
        socklen_t size = sizeof own;
        raw(SYS_bind, socket, &own, sizeof own.sun_family);
        raw(SYS_getsockname, socket, &own, &size);
        raw(SYS_connect, socket, &own, size);
        descriptor(socket).is_netlink = true;
        descriptor(socket).is_rdma_netlink = family == NETLINK_RDMA;
    }
    return socket;
}

bool is_netlink_call(const Syscall& call) {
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
            return descriptor(call.get<int>(0)).is_netlink;
        default:
            return false;
    }
}

long call_on_netlink_socket(const Syscall& call) {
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
