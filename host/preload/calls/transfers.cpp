#include "host/preload/calls/transfers.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>

#include "host/preload/calls/calls.h"

namespace hcasim::preload {
namespace {

long splice_once(const Syscall& call, int source, int sink) {
    const NonBlocking briefly_source(source);
    const NonBlocking briefly_sink(sink);
    return call.number == SYS_vmsplice ? call.with(3, call.words[3] | SPLICE_F_NONBLOCK).run() : call.run();
}

long splice_when_ready(const Syscall& call, int source, int sink) {
    const std::size_t flags = call.number == SYS_splice ? 5 : 3;
    const auto attempt = [&] { return splice_once(call, source, sink); };
    const bool never_waits = is_nonblocking(source) || is_nonblocking(sink) ||
                             (call.number != SYS_sendfile && (call.words[flags] & SPLICE_F_NONBLOCK) != 0);
    const long result = never_waits
                            ? look_once(sink, protocol::wake_on_io, attempt)
                            : restartable(retry_until(never, attempt, [] { return protocol::wake_on_io; }));
    if (!failed(result)) {
        notify_io();
    }
    return result;
}

}  // namespace

Medium medium_of(int number) {
    struct stat status = {};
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
            return call.get<int>(3);
        case SYS_recvmsg:
        case SYS_sendmsg:
            return call.get<int>(2);
        default:
            return 0;
    }
}

bool has_no_usable_vector(const Syscall& call) {
    return (call.number == SYS_readv || call.number == SYS_writev) &&
           (call.get<unsigned>(2) == 0 || call.get<unsigned>(2) > IOV_MAX);
}

NonBlocking::NonBlocking(int number) : number_(number), flags_(raw(SYS_fcntl, number, F_GETFL)) {
    raw(SYS_fcntl, number_, F_SETFL, flags_ | O_NONBLOCK);
}

NonBlocking::~NonBlocking() {
    raw(SYS_fcntl, number_, F_SETFL, flags_);
}

// A slow reader of the run's output must not change its times, so the watchdog is asked for patience.
long write_outside(const Syscall& call) {
    if (thread.slot == nullptr) {
        return call.run_until_signal();
    }
    const auto previous = thread.slot->activity.exchange(protocol::ThreadActivity::writing_outside);
    const long result = call.run_until_signal();
    thread.slot->activity.store(previous);
    return result;
}

long call_with_optional_offset(const Syscall& call) {
    if (call.words[3] != -1 || call.get<int>(5) != 0) {
        return call.run_until_signal();
    }
    Syscall plain = call;
    plain.number = call.number == SYS_preadv2 ? SYS_readv : SYS_writev;
    return plain.number == SYS_readv ? call_receive(plain) : call_send(plain);
}

long call_splice(const Syscall& call) {
    const bool is_sendfile = call.number == SYS_sendfile;
    const int source = call.get<int>(is_sendfile ? 1 : 0);
    const int sink = call.get<int>(call.number == SYS_splice ? 2 : call.number == SYS_tee ? 1 : 0);
    if (descriptor(source).served || descriptor(sink).served) {
        return -EINVAL;
    }
    if (!on_simulated_time() ||
        (medium_of(source) == Medium::storage && medium_of(sink) == Medium::storage)) {
        return call.run_until_signal();
    }
    // Others share these descriptors, and must not find them non-blocking.
    if (may_lead_outside(source) || may_lead_outside(sink)) {
        const long result = may_lead_outside(sink) ? write_outside(call) : call.run_until_signal();
        const Hook hook;
        notify_io();
        return result;
    }
    const Hook hook;
    long done = splice_when_ready(call, source, sink);
    // Unlike the others, sendfile goes on to the end on a socket.
    for (long last = done;
         is_sendfile && last > 0 && done < call.words[3] && medium_of(sink) == Medium::socket;) {
        last = splice_when_ready(call.with(3, call.words[3] - done), source, sink);
        done += std::max(last, 0L);
    }
    return done;
}

long call_watch_file(const Syscall& call) {
    process.bell->watches_files = 1;
    return call.run();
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
        result = interruption();
    }
    notify_io();
    return restartable(result);
}

}  // namespace hcasim::preload
