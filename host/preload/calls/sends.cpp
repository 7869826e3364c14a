// Writes of every kind.
#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <climits>

#include "host/preload/calls/calls.h"
#include "host/preload/calls/network.h"
#include "host/preload/calls/served_files.h"
#include "host/preload/calls/transfers.h"

namespace hcasim::preload {
namespace {

// What is left of a write, whichever call made it.
class OutgoingBytes {
public:
    explicit OutgoingBytes(const Syscall& call) : number_(call.get<int>(0)), flags_(message_flags(call)) {
        if (call.number == SYS_sendmsg) {
            message_ = *call.get<const msghdr*>(1);
        } else if (call.number == SYS_writev) {
            message_.msg_iov = call.get<iovec*>(1);
            message_.msg_iovlen = call.get<unsigned>(2);
        } else {
            single_ = {call.get<void*>(1), call.get<std::size_t>(2)};
            message_.msg_iov = &single_;
            message_.msg_iovlen = 1;
        }
        if (call.number == SYS_sendto) {
            message_.msg_name = call.get<void*>(4);
            message_.msg_namelen = call.get<socklen_t>(5);
        }
        if (destination_.localise(number_, message_.msg_name, message_.msg_namelen)) {
            message_.msg_name = destination_.address();
        }
    }

    // Writes what fits. Returns the total once nothing is left, and -EAGAIN before.
    long push(Medium medium) {
        do {
            const long result = medium == Medium::socket ? push_to_socket() : push_to_pipe();
            if (failed(result)) {
                return result;
            }
            consume(result);
        } while (message_.msg_iovlen > 0);
        return done_;
    }

    long done() const { return done_; }

private:
    iovec rest_of_first() const {
        return {static_cast<char*>(message_.msg_iov->iov_base) + offset_,
                message_.msg_iov->iov_len - offset_};
    }

    long push_to_socket() const {
        msghdr message = message_;
        iovec rest{};
        if (offset_ > 0) {
            rest = rest_of_first();
            message.msg_iov = &rest;
            message.msg_iovlen = 1;
        }
        return raw(SYS_sendmsg, number_, &message, flags_ | MSG_DONTWAIT);
    }

    // A pipe that polls as writable takes PIPE_BUF bytes without blocking.
    long push_to_pipe() const {
        if (!is_ready(number_, POLLOUT) && !is_open_only_for(number_, O_RDONLY)) {
            return -EAGAIN;
        }
        std::size_t whole = 0;
        for (std::size_t size = 0; offset_ == 0 && whole < message_.msg_iovlen; ++whole) {
            size += message_.msg_iov[whole].iov_len;
            if (size > PIPE_BUF) {
                break;
            }
        }
        if (whole > 0 || message_.msg_iovlen == 0) {
            return raw(SYS_writev, number_, message_.msg_iov, whole);
        }
        const iovec rest = rest_of_first();
        return raw(SYS_write, number_, rest.iov_base, std::min<std::size_t>(rest.iov_len, PIPE_BUF));
    }

    void consume(long size) {
        done_ += size;
        offset_ += size;
        message_.msg_controllen = 0;
        while (message_.msg_iovlen > 0 && offset_ >= message_.msg_iov->iov_len) {
            offset_ -= message_.msg_iov->iov_len;
            ++message_.msg_iov;
            --message_.msg_iovlen;
        }
    }

    int number_;
    int flags_;
    iovec single_{};
    msghdr message_{};
    NodeAddress destination_;
    std::size_t offset_ = 0;
    long done_ = 0;
};

long send_on_real_clock(const Syscall& call) {
    if (call.number != SYS_sendmsg) {
        return call.number == SYS_sendto ? with_node_address(call, 4) : call.run_until_signal();
    }
    msghdr message = *call.get<const msghdr*>(1);
    NodeAddress destination;
    if (destination.localise(call.get<int>(0), message.msg_name, message.msg_namelen)) {
        message.msg_name = destination.address();
    }
    return call.with(1, &message).run_until_signal();
}

long send_through(const Syscall& call, Medium medium) {
    if (!on_simulated_time()) {
        return send_on_real_clock(call);
    }
    if (leads_outside(call.get<int>(0))) {
        return write_outside(call);
    }
    if (medium == Medium::other) {
        return call_and_notify(call);
    }
    const Hook hook;
    OutgoingBytes outgoing(call);
    const long result = transfer(call, SO_SNDTIMEO, [&] {
        // The reader must hear of a part, or it would never make room for the rest.
        for (;;) {
            const long before = outgoing.done();
            const long pushed = outgoing.push(medium);
            if (pushed != -EAGAIN || outgoing.done() == before) {
                return pushed;
            }
            notify_io();
        }
    });
    notify_io();
    return outgoing.done() > 0 ? outgoing.done() : result;
}

}  // namespace

long call_send(const Syscall& call) {
    const int number = call.get<int>(0);
    const bool is_socket_call = call.number == SYS_sendto || call.number == SYS_sendmsg;
    if (descriptor(number).served && !is_socket_call) {
        return transfer_on_served_file(call);
    }
    const Medium medium = medium_of(number);
    if (medium == Medium::storage || (is_socket_call && medium != Medium::socket) ||
        has_no_usable_vector(call)) {
        return call.run_until_signal();
    }
    if (call.number != SYS_sendmsg) {
        return send_through(call, medium);
    }
    release_files_in(*call.get<msghdr*>(1));
    const long result = send_through(call, medium);
    if (failed(result)) {
        take_back_files_in(*call.get<msghdr*>(1));
    }
    return result;
}

long call_sendmmsg(const Syscall& call) {
    auto* messages = call.get<mmsghdr*>(1);
    long done = 0;
    while (done < std::min<unsigned>(call.get<unsigned>(2), IOV_MAX)) {
        const long result =
            call_send(make_syscall(SYS_sendmsg, call.words[0], &messages[done].msg_hdr, call.words[3]));
        if (failed(result)) {
            return done > 0 ? done : result;
        }
        messages[done++].msg_len = result;
    }
    return done;
}

}  // namespace hcasim::preload
