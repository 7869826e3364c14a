// Reads of every kind, and accept.
#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <climits>

#include "host/preload/calls/calls.h"
#include "host/preload/calls/network.h"
#include "host/preload/calls/paths.h"
#include "host/preload/calls/served_files.h"
#include "host/preload/calls/timers.h"
#include "host/preload/calls/transfers.h"

namespace hcasim::preload {
namespace {

bool is_accept(const Syscall& call) {
    return call.number == SYS_accept || call.number == SYS_accept4;
}

bool is_listening(int socket) {
    int listens = 0;
    socklen_t size = sizeof listens;
    raw(SYS_getsockopt, socket, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size);
    return listens != 0;
}

// Whether the call returns at once though there is nothing to read, mostly with an error.
bool never_waits(const Syscall& call, Medium medium) {
    const int number = call.get<int>(0);
    const bool is_plain = call.number == SYS_read || call.number == SYS_readv;
    return is_nonblocking(number) || (message_flags(call) & (MSG_DONTWAIT | MSG_ERRQUEUE | MSG_OOB)) != 0 ||
           (medium == Medium::socket ? is_accept(call) != is_listening(number)
                                     : !is_plain || is_open_only_for(number, O_WRONLY));
}

long try_to_receive(const Syscall& call, Medium medium) {
    if (is_ready(call.get<int>(0), POLLIN) || never_waits(call, medium)) {
        return call.run();
    }
    if (medium != Medium::other) {
        return -EAGAIN;
    }
    // Only the kernel knows which of these files can be read, and in what sizes.
    const NonBlocking briefly(call.get<int>(0));
    return call.run();
}

long receive_once(const Syscall& call, Medium medium) {
    const Hook hook;
    const long result = transfer(call, SO_RCVTIMEO, [&] { return try_to_receive(call, medium); });
    if (!failed(result)) {
        if (is_accept(call)) {
            note_local_peer(result);
        }
        notify_io();
    }
    return result;
}

// MSG_WAITALL would block in the kernel after the first bytes.
long receive_all(const Syscall& call) {
    const int flags = message_flags(call) & ~MSG_WAITALL;
    const bool is_message = call.number == SYS_recvmsg;
    long done = receive_once(call.with(is_message ? 2 : 3, flags), Medium::socket);
    if (done <= 0) {
        return done;
    }
    const iovec single{call.get<void*>(1), call.get<std::size_t>(2)};
    const iovec* part = is_message ? call.get<const msghdr*>(1)->msg_iov : &single;
    const iovec* end = part + (is_message ? call.get<const msghdr*>(1)->msg_iovlen : 1);
    for (std::size_t offset = done; part != end;) {
        if (offset >= part->iov_len) {
            offset -= part++->iov_len;
            continue;
        }
        const long result = receive_once(
            make_syscall(SYS_recvfrom, call.words[0], static_cast<char*>(part->iov_base) + offset,
                         part->iov_len - offset, flags),
            Medium::socket);
        if (result <= 0) {
            break;
        }
        done += result;
        offset += result;
    }
    return done;
}

long receive(const Syscall& call) {
    const int number = call.get<int>(0);
    const Medium medium = on_simulated_time() ? medium_of(number) : Medium::storage;
    if (medium == Medium::storage || (call.number == SYS_read && call.words[2] == 0) ||
        has_no_usable_vector(call) || (leads_outside(number) && is_ready(number, POLLIN))) {
        return call.run_until_signal();
    }
    if ((message_flags(call) & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && is_stream(number)) {
        return receive_all(call);
    }
    return receive_once(call, medium);
}

}  // namespace

long call_receive(const Syscall& call) {
    const int number = call.get<int>(0);
    if (descriptor(number).served && (call.number == SYS_read || call.number == SYS_readv)) {
        return transfer_on_served_file(call);
    }
    if (descriptor(number).is_counter) {
        refresh_counter(number);
    }
    const long result = receive(call);
    if (call.number == SYS_recvmsg && !failed(result)) {
        adopt_files_in(*call.get<msghdr*>(1));
    } else if (call.number == SYS_read && descriptor(number).is_signalfd && !failed(result)) {
        std::for_each_n(call.get<signalfd_siginfo*>(1), result / sizeof(signalfd_siginfo),
                        [](signalfd_siginfo& info) { take_timer_signal(info); });
    }
    return result;
}

// As in Linux, the time-out is looked at only between two messages.
long call_recvmmsg(const Syscall& call) {
    auto* timeout = call.get<timespec*>(4);
    if (!on_simulated_time() || (timeout != nullptr && !is_valid(*timeout))) {
        return call.run_until_signal();
    }
    const Hook hook;
    const Time deadline = timeout != nullptr ? from_now(span_of(*timeout)) : never;
    auto* messages = call.get<mmsghdr*>(1);
    int flags = call.get<int>(3);
    long done = 0;
    while (done < std::min<unsigned>(call.get<unsigned>(2), IOV_MAX) && (done == 0 || now() < deadline)) {
        const long result = call_receive(
            make_syscall(SYS_recvmsg, call.words[0], &messages[done].msg_hdr, flags & ~MSG_WAITFORONE));
        if (failed(result)) {
            return done > 0 ? done : result;
        }
        messages[done++].msg_len = result;
        flags |= (flags & MSG_WAITFORONE) != 0 ? MSG_DONTWAIT : 0;
        if (timeout != nullptr) {
            *timeout = to_timespec(deadline - now());
        }
    }
    return done;
}

}  // namespace hcasim::preload
