#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include <cstring>
#include <vector>

#include "test/system/calls/guest/transcript.h"

using namespace guest;

namespace {

std::array<char, 64> bytes;
iovec whole{bytes.data(), bytes.size()};
iovec one_byte{bytes.data(), 1};

msghdr message_of(iovec* parts, std::size_t count = 1) {
    msghdr message{};
    message.msg_iov = parts;
    message.msg_iovlen = count;
    return message;
}

void put(int descriptor, const char* text) {
    REQUIRE(write(descriptor, text, std::strlen(text)) > 0);
}

std::size_t drain(int descriptor, std::size_t size) {
    std::vector<char> room(size);
    std::size_t done = 0;
    for (ssize_t part = 1; done < size && part > 0; done += part) {
        part = read(descriptor, room.data(), size - done);
    }
    return done;
}

struct Bound {
    explicit Bound(int type) : socket(static_cast<int>(TRY(socket, AF_INET, type, 0))) {
        socklen_t size = sizeof address;
        SHOW(bind, socket, &address, size);
        getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    }

    int socket;
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
};

}  // namespace

CALLS(reads) {
    const Ends pipe = Ends::of_pipe();
    {
        const Ticking restarting(SA_RESTART);
        const Later writer([&] { put(pipe.out, "abc"); });
        SHOW(read, pipe.in, bytes.data(), 8);
    }
    {
        const Ticking interrupting;
        SHOW(read, pipe.in, bytes.data(), 8);
        SHOW(readv, pipe.in, &whole, 1);
        SHOW(preadv2, pipe.in, &whole, 1, -1, -1, 0);
    }
    SHOW(read, pipe.in, bytes.data(), 0);
    SHOW(read, pipe.out, bytes.data(), 8);
    SHOW(read, closed, bytes.data(), 8);
    SHOW(readv, pipe.in, &whole, 0);
    SHOW(readv, pipe.in, &whole, 5000);
    SHOW(preadv2, pipe.in, &whole, 1, 0, 0, 0);
    SHOW(recvfrom, pipe.in, bytes.data(), 8);
    SHOW(read, eventfd(0, 0), bytes.data(), 4);
    SHOW(read, epoll_create1(0), bytes.data(), 8);
    put(pipe.out, "abc");
    int waiting = 0;
    SHOW(ioctl, pipe.in, FIONREAD, &waiting);
    SHOW(ioctl, closed, FIONREAD, &waiting);
    SHOW(read, pipe.in, bad, 8);
    SHOW(readv, pipe.in, &one_byte, 1);
    SHOW(preadv2, pipe.in, &whole, 1, -1, -1, 0);
    const Later closer([&] { close(pipe.out); });
    SHOW(read, pipe.in, bytes.data(), 8);
}

CALLS(writes) {
    std::signal(SIGPIPE, SIG_IGN);
    const Ends pipe = Ends::of_pipe();
    const std::vector<char> large(300'000);
    {
        const Later reader([&] { drain(pipe.in, large.size()); });
        SHOW(write, pipe.out, large.data(), large.size());
    }
    SHOW(write, pipe.out, bad, 8);
    SHOW(write, pipe.out, nullptr, 0);
    SHOW(write, pipe.in, bytes.data(), 8);
    SHOW(writev, pipe.out, &whole, 1);
    SHOW(writev, pipe.out, bad, 1);
    SHOW(writev, pipe.out, &whole, -1);
    SHOW(pwritev2, pipe.out, &whole, 1, -1, -1, 0);
    SHOW(pwritev2, pipe.out, &whole, 1, 0, 0, 0);
    SHOW(sendto, pipe.out, bytes.data(), 8);
    drain(pipe.in, 2 * bytes.size());
    fcntl(pipe.out, F_SETFL, O_NONBLOCK);
    SHOW(write, pipe.out, large.data(), large.size());
    SHOW(write, pipe.out, large.data(), 1);
    fcntl(pipe.out, F_SETFL, 0);
    {
        const Ticking interrupting;
        SHOW(write, pipe.out, large.data(), 1);
    }
    const Later closer([&] { close(pipe.in); });
    SHOW(write, pipe.out, large.data(), 1);
}

CALLS(streams) {
    const Bound server(SOCK_STREAM);
    const long client = TRY(socket, AF_INET, SOCK_STREAM, 0);
    const timeval limit{0, 2000};
    SHOW(socket, AF_INET, 99, 0);
    SHOW(bind, client, bad, sizeof server.address);
    SHOW(bind, client, &server.address, 2);
    SHOW(accept, server.socket);
    SHOW(listen, closed, 1);
    SHOW(listen, server.socket, 1);
    SHOW(read, server.socket, bytes.data(), 8);
    SHOW(shutdown, client, SHUT_WR + 10);
    SHOW(connect, client, bad, sizeof server.address);
    SHOW(connect, client, &server.address, sizeof server.address);
    SHOW(connect, client, &server.address, sizeof server.address);
    SHOW(accept4, client, nullptr, nullptr, 0);
    const int peer = static_cast<int>(TRY(accept4, server.socket, nullptr, nullptr, SOCK_CLOEXEC));
    SHOW(setsockopt, client, IPPROTO_TCP, TCP_NODELAY, bad, 4);
    SHOW(setsockopt, server.socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    SHOW(accept, server.socket);

    std::array<iovec, 2> halves = {{{bytes.data(), 3}, {&bytes[3], 5}}};
    msghdr message = message_of(halves.data(), halves.size());
    const auto trickle = [&] {
        put(peer, "ab");
        usleep(2000);
        put(peer, "cdefgh");
    };
    {
        const Later sender(trickle);
        SHOW(recvmsg, client, &message, MSG_WAITALL);
        NOTE(bytes[7]);
    }
    {
        const Later sender(trickle);
        SHOW(recvfrom, client, bytes.data(), 8, MSG_WAITALL);
    }
    SHOW(recvfrom, client, bytes.data(), 8, MSG_DONTWAIT);
    SHOW(recvfrom, client, bytes.data(), 8, MSG_OOB);
    SHOW(sendmsg, client, bad, 0);
    SHOW(sendmsg, client, &message, 0);
    SHOW(recvmsg, peer, bad, 0);
    SHOW(shutdown, client, SHUT_WR);
    SHOW(sendto, client, bytes.data(), 8, MSG_NOSIGNAL);
    SHOW(recvfrom, peer, bytes.data(), 20, MSG_WAITALL);
}

CALLS(datagrams) {
    Bound receiver(SOCK_DGRAM);
    const int sender = socket(AF_INET, SOCK_DGRAM, 0);
    std::array<mmsghdr, 3> batch{};
    for (mmsghdr& entry : batch) {
        entry.msg_hdr = message_of(&whole);
    }
    std::array<mmsghdr, 3> addressed = batch;
    for (mmsghdr& entry : addressed) {
        entry.msg_hdr.msg_name = &receiver.address;
        entry.msg_hdr.msg_namelen = sizeof receiver.address;
    }
    SHOW(sendmmsg, sender, batch.data(), 3, 0);
    SHOW(sendmmsg, sender, bad, 3, 0);
    SHOW(sendto, sender, bytes.data(), 0, 0, &receiver.address, sizeof receiver.address);
    SHOW(sendmsg, sender, &addressed[0].msg_hdr, 0);
    {
        const Later last([&] { sendmmsg(sender, addressed.data(), 2, 0); });
        SHOW(recvmmsg, receiver.socket, batch.data(), 3, 0, nullptr);
        NOTE(batch[0].msg_len + batch[2].msg_len);
    }
    SHOW(recvmmsg, receiver.socket, batch.data(), 3, MSG_WAITFORONE, nullptr);
    SHOW(recvmmsg, receiver.socket, batch.data(), 3, MSG_DONTWAIT, nullptr);
    SHOW(recvmmsg, receiver.socket, batch.data(), 3, 0, &invalid_time);
    SHOW(accept, receiver.socket);
}

CALLS(splices) {
    constexpr std::size_t size = 1 << 20;
    const Ends sockets = Ends::of_sockets(SOCK_STREAM);
    const Ends first = Ends::of_pipe();
    const Ends second = Ends::of_pipe();
    const int file = scratch_file();
    REQUIRE(ftruncate(file, size) == 0);
    {
        const Later reader([&] { drain(sockets.in, size); });
        SHOW(sendfile, sockets.out, file, nullptr, size);
    }
    SHOW(sendfile, sockets.out, file, bad, size);
    SHOW(tee, first.in, second.out, 8, SPLICE_F_NONBLOCK);
    {
        const Later writer([&] { put(sockets.out, "abc"); });
        SHOW(splice, sockets.in, nullptr, first.out, nullptr, 8, 0);
    }
    SHOW(tee, first.in, second.out, 8, 0);
    SHOW(splice, sockets.in, nullptr, file, nullptr, 8, 0);
    SHOW(vmsplice, second.in, &whole, 1, 0);
    SHOW(vmsplice, second.out, bad, 1, 0);
    NOTE(fcntl(second.in, F_GETFL) & O_NONBLOCK);
}

// A timerfd is one of the simulator's own files, and exists natively too.
CALLS(passed_files) {
    const Ends sockets = Ends::of_sockets(SOCK_DGRAM);
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof timer)> control{};
    msghdr message = message_of(&one_byte);
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    *rights = {CMSG_LEN(sizeof timer), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), &timer, sizeof timer);
    SHOW(sendmsg, sockets.out, &message, 0);
    close(timer);
    NOTE(in_child([&] {
        SHOW(recvmsg, sockets.in, &message, 0);
        std::memcpy(&timer, CMSG_DATA(rights), sizeof timer);
        const itimerspec once{{}, brief};
        SHOW(timerfd_settime, timer, 0, &once, nullptr);
        SHOW(readv, timer, &whole, 1);
        SHOW(timerfd_settime, timer, 0, &once, nullptr);
        dup2(timer, 0);
        execlp("dd", "dd", "bs=8", "count=1", "of=/dev/null", "status=none", nullptr);
    }));
}
