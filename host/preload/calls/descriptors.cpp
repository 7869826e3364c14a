#include "host/preload/calls/descriptors.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>

#include "host/preload/calls/calls.h"
#include "host/preload/calls/network.h"
#include "host/preload/waiting.h"

namespace hcasim::preload {
namespace {

using protocol::Call;

std::array<Descriptor, 65536> descriptors;
long highest_served = -1;

bool is_in_table(long number) {
    return number >= 0 && number < static_cast<long>(descriptors.size());
}

void mark_served(long number) {
    descriptor(number) = {};
    descriptor(number).served = true;
    highest_served = std::max(highest_served, number);
}

void forget(long number) {
    Descriptor& entry = descriptor(number);
    if (entry.served) {
        const Hook hook;
        made_progress();
        now() += Time{ask(Call::file_close, {number}).extra[0]};
    }
    // Not written unless it must be, so that the table's pages stay untouched.
    if (entry.served || entry.watches_outside || entry.ipv6_only || entry.is_counter ||
        entry.is_route_socket) {
        entry = {};
    }
}

// Closing the last end of a pipe or a socket wakes the other end.
void announce_close() {
    if (on_simulated_time()) {
        const Hook hook;
        notify_io();
    }
}

bool may_wake_others(long number) {
    struct stat status {};
    return !failed(raw(SYS_fstat, number, &status)) && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

long note_duplicate(long original, long copy) {
    if (failed(copy) || copy == original) {
        return copy;
    }
    forget(copy);
    if (descriptor(original).served && is_in_table(copy)) {
        const Hook hook;
        mark_served(copy);
        descriptor(copy).is_device = descriptor(original).is_device;
        ask(Call::file_copy, {original, copy});
    }
    return copy;
}

long ask_file(const Syscall& call, bool is_write) {
    const protocol::Reply reply =
        ask(is_write ? Call::file_write : Call::file_read, {call.get<int>(0), call.words[1], call.words[2]});
    now() += Time{reply.extra[0]};
    if (reply.opened != 0) {
        const long opened = install_opened_file(O_CLOEXEC);
        if (failed(opened)) {
            return opened;
        }
        descriptor(opened).on_kernel_path = descriptor(call.get<int>(0)).on_kernel_path;
        *reinterpret_cast<std::int32_t*>(reply.descriptor_address) = static_cast<std::int32_t>(opened);
    }
    return reply.value;
}

// A kernel consumer makes no system call to wait, but its handler has to be started.
long read_blocking(const Syscall& call) {
    const bool in_kernel = descriptor(call.get<int>(0)).on_kernel_path;
    made_progress();
    add_jitter();
    now() += in_kernel ? Time{} : settings().costs.system_call;
    long result = 0;
    for (bool signalled = false; (result = ask_file(call, false)) == -EAGAIN;) {
        if (is_interrupted(signalled)) {
            result = -EINTR;
            break;
        }
        const protocol::Reply& reply = ask(Call::file_await, {call.get<int>(0)});
        signalled = reply.signalled != 0;
        if (reply.value > 0) {
            note_sleep();
        }
    }
    now() += in_kernel ? settings().costs.softirq : Time{};
    thread.progressed = true;
    return result;
}

}  // namespace

Descriptor& descriptor(long number) {
    static thread_local Descriptor blank;
    return is_in_table(number) ? descriptors[number] : (blank = {});
}

void adopt_inherited_files() {
    std::for_each_n(settings().inherited.begin(), settings().inherited_count, mark_served);
}

long install_opened_file(int flags) {
    long number = fetch_descriptor(slot_index(*thread.slot));
    if (!failed(number)) {
        // The connection that brought it had the lowest free number, which open() must return.
        const long lowest = raw(SYS_fcntl, number, (flags & O_CLOEXEC) != 0 ? F_DUPFD_CLOEXEC : F_DUPFD, 0);
        raw(SYS_close, number);
        number = lowest;
    }
    if (is_in_table(number)) {
        raw(SYS_fcntl, number, F_SETFL, flags & O_NONBLOCK);
        mark_served(number);
    } else if (!failed(number)) {
        raw(SYS_close, number);
        number = -EMFILE;
    }
    ask(Call::file_adopt, {number});
    return number;
}

long transfer_on_served_file(const Syscall& call, bool is_write) {
    const int number = call.get<int>(0);
    const auto attempt = [&] { return ask_file(call, is_write); };
    // A verbs command never waits, though it may be refused with EAGAIN.
    const bool is_command = descriptor(number).uar != nullptr;
    if (on_simulated_time() && is_command) {
        const long result = retry_until(Time{}, attempt, [] { return protocol::wake_on_io; });
        return result == timed_out ? -EAGAIN : result;
    }
    if (on_simulated_time()) {
        if (is_nonblocking(number)) {
            return look_once(number, protocol::wake_on_io, attempt);
        }
        return restartable(is_write ? retry_until(never, attempt, [] { return protocol::wake_on_io; })
                                    : read_blocking(call));
    }
    for (;;) {
        const long result = attempt();
        if (result != -EAGAIN || is_command || is_nonblocking(number)) {
            return result;
        }
        pollfd readable{number, POLLIN, 0};
        if (thread.deferred_signals != 0 || raw(SYS_ppoll, &readable, 1, nullptr, nullptr) == -EINTR) {
            return interruption();
        }
    }
}

bool is_nonblocking(long number) {
    return (raw(SYS_fcntl, number, F_GETFL) & O_NONBLOCK) != 0;
}

bool leads_outside(long number) {
    struct stat status {};
    if (descriptor(number).served || failed(raw(SYS_fstat, number, &status))) {
        return false;
    }
    const auto& inherited = settings().outside;
    return S_ISCHR(status.st_mode) || descriptor(number).watches_outside ||
           (S_ISSOCK(status.st_mode) && has_foreign_peer(number)) ||
           std::any_of(inherited.begin(), inherited.end(), [&](const protocol::FileIdentity& file) {
               return file.device == status.st_dev && file.inode == status.st_ino;
           });
}

bool may_lead_outside(long number) {
    struct stat status {};
    struct statfs file_system {};
    return leads_outside(number) ||
           (!failed(raw(SYS_fstat, number, &status)) && S_ISFIFO(status.st_mode) &&
            !failed(raw(SYS_fstatfs, number, &file_system)) && file_system.f_type != PIPEFS_MAGIC);
}

long call_close(const Syscall& call) {
    const bool wakes = may_wake_others(call.get<int>(0));
    forget(call.get<int>(0));
    const long result = call.run();
    if (wakes) {
        announce_close();
    }
    return result;
}

long call_close_range(const Syscall& call) {
    const long result = call.run();
    if (result == 0 && (call.get<unsigned>(2) & CLOSE_RANGE_CLOEXEC) == 0) {
        const long last = std::min<long>(call.get<unsigned>(1), highest_served);
        for (long number = call.get<unsigned>(0); number <= last; ++number) {
            forget(number);
        }
        announce_close();
    }
    return result;
}

long call_dup(const Syscall& call) {
    const bool wakes = call.number != SYS_dup && may_wake_others(call.get<int>(1));
    const long result = note_duplicate(call.get<int>(0), call.run());
    if (wakes) {
        announce_close();
    }
    return result;
}

long call_fcntl(const Syscall& call) {
    switch (call.get<int>(1)) {
        case F_DUPFD:
        case F_DUPFD_CLOEXEC:
            return note_duplicate(call.get<int>(0), call.run());
        case F_SETLK:
        case F_SETLKW:
        case F_OFD_SETLK:
        case F_OFD_SETLKW:
            return on_simulated_time() ? call_lock_file(call) : call.run();
        default:
            return call.run();
    }
}

long call_fstat(const Syscall& call) {
    return descriptor(call.get<int>(0)).is_device
               ? raw(SYS_newfstatat, AT_FDCWD, "/dev/null", call.words[1], 0)
               : call.run();
}

}  // namespace hcasim::preload
