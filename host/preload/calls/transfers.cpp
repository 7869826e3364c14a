// Reads and writes. Those on pipes and sockets wait in simulated time; those on files take none.
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>

#include "host/preload/calls/calls.h"
#include "host/preload/calls/descriptors.h"
#include "host/preload/calls/network.h"
#include "host/preload/calls/paths.h"
#include "host/preload/clocks.h"
#include "host/preload/waiting.h"

namespace hcasim::preload {
namespace {

enum class Medium { storage, terminal, pipe, socket, other };

Medium medium_of(int number) {
    struct stat status {};
    if (failed(raw(SYS_fstat, number, &status))) {
        return Medium::storage;
    }
    switch (status.st_mode & S_IFMT) {
        case S_IFCHR:
            return Medium::terminal;
        case S_IFIFO:
            return Medium::pipe;
        case S_IFSOCK:
            return Medium::socket;
        case 0:
            return Medium::other;  // eventfd, signalfd and their like
        default:
            return Medium::storage;
    }
}

bool is_ready(int number, short events) {
    pollfd entry{number, events, 0};
    const timespec at_once{};
    return raw(SYS_ppoll, &entry, 1, &at_once, nullptr) > 0;
}

bool is_open_only_for(int number, int mode) {
    return (raw(SYS_fcntl, number, F_GETFL) & O_ACCMODE) == mode;
}

int message_flags(const Syscall& call) {
    switch (call.number) {
        case SYS_recvfrom:
        case SYS_sendto:
        case SYS_recvmmsg:
            return call.get<int>(3);
        case SYS_recvmsg:
        case SYS_sendmsg:
            return call.get<int>(2);
        default:
            return 0;
    }
}

// Waits as a blocking call on the descriptor would, or looks once if the call is not to block.
template <class Attempt>
long transfer(const Syscall& call, int timeout_option, Attempt attempt) {
    const int number = call.get<int>(0);
    if ((message_flags(call) & (MSG_DONTWAIT | MSG_ERRQUEUE)) != 0 || is_nonblocking(number)) {
        return look_once(number, protocol::wake_on_io, attempt);
    }
    timeval limit{};
    socklen_t size = sizeof limit;
    raw(SYS_getsockopt, number, SOL_SOCKET, timeout_option, &limit, &size);
    const Time deadline = span_of(limit) == Time{} ? never : from_now(span_of(limit));
    const long result = retry_until(deadline, attempt, [&] {
        return protocol::wake_on_io | (may_lead_outside(number) ? protocol::wake_on_outside : 0U);
    });
    if (deadline == never) {
        return restartable(result);
    }
    return result == timed_out && now() >= deadline ? -EAGAIN : result;
}

long receive_once(const Syscall& call) {
    const int number = call.get<int>(0);
    const Hook hook;
    const long result = transfer(call, SO_RCVTIMEO, [&] {
        const bool returns_at_once = is_ready(number, POLLIN) || is_nonblocking(number) ||
                                     (message_flags(call) & (MSG_DONTWAIT | MSG_ERRQUEUE)) != 0 ||
                                     is_open_only_for(number, O_WRONLY);
        return returns_at_once ? call.run() : -EAGAIN;
    });
    if (!failed(result)) {
        if (call.number == SYS_accept || call.number == SYS_accept4) {
            note_local_peer(result);
        }
        notify_io();
    }
    return result;
}

// MSG_WAITALL would block in the kernel after the first bytes.
long receive_all(const Syscall& call) {
    const Syscall some = call.with(3, call.get<int>(3) & ~MSG_WAITALL);
    long done = 0;
    while (done < call.words[2]) {
        const long result = receive_once(some.with(1, call.words[1] + done).with(2, call.words[2] - done));
        if (result <= 0) {
            return done > 0 ? done : result;
        }
        done += result;
    }
    return done;
}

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

// A slow reader of the run's output must not change its times, so the watchdog is asked for patience.
long write_outside(const Syscall& call) {
    if (thread.slot == nullptr) {
        return call.run();
    }
    const auto previous = thread.slot->activity.exchange(protocol::ThreadActivity::writing_outside);
    const long result = call.run();
    thread.slot->activity.store(previous);
    return result;
}

}  // namespace

long call_receive(const Syscall& call) {
    const int number = call.get<int>(0);
    if (call.number == SYS_read && descriptor(number).served) {
        const Hook hook;
        return transfer_on_served_file(call, false);
    }
    if (descriptor(number).is_counter) {
        refresh_counter(number);
    }
    const Medium medium = on_simulated_time() ? medium_of(number) : Medium::storage;
    if (medium == Medium::storage || (call.number == SYS_read && call.words[2] == 0) ||
        (leads_outside(number) && is_ready(number, POLLIN))) {
        return call.run();
    }
    if (call.number == SYS_recvfrom && (message_flags(call) & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
        is_stream(number)) {
        return receive_all(call);
    }
    return receive_once(call);
}

long call_send(const Syscall& call) {
    const int number = call.get<int>(0);
    if (call.number == SYS_write && descriptor(number).served) {
        const Hook hook;
        return transfer_on_served_file(call, true);
    }
    const Medium medium = medium_of(number);
    const bool is_socket_call = call.number == SYS_sendto || call.number == SYS_sendmsg;
    if (medium == Medium::storage || (is_socket_call && medium != Medium::socket) || call.words[1] == 0) {
        return call.run();
    }
    if (!on_simulated_time()) {
        return call.number == SYS_sendto ? with_node_address(call, 4) : call.run();
    }
    if (leads_outside(number)) {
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

long call_and_notify(const Syscall& call) {
    const Hook hook;
    made_progress();
    now() += settings().costs.system_call;
    catch_up_fully();
    const long result = call.run();
    notify_io();
    return result;
}

long call_lock_file(const Syscall& call) {
    using namespace std::chrono_literals;
    const int command = call.get<int>(1);
    int without_waiting = command | LOCK_NB;
    if (call.number == SYS_fcntl) {
        without_waiting = command == F_SETLK || command == F_SETLKW ? F_SETLK : F_OFD_SETLK;
    }
    if (without_waiting == command) {
        return call_and_notify(call);
    }
    const Hook hook;
    // Closing a file unlocks it without a word to us, and the holder may be outside the run.
    long result = retry_until(
        from_now(1ms), [&] { return call.with(1, without_waiting).run(); },
        [] { return protocol::wake_on_io; });
    if (result == timed_out) {
        result = restart_call;
    }
    notify_io();
    return restartable(result);
}

}  // namespace hcasim::preload
