#include "host/preload/calls/descriptors.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>
#include <utility>

#include "host/preload/calls/calls.h"
#include "host/preload/calls/network.h"
#include "host/preload/calls/served_files.h"
#include "host/preload/spin.h"
#include "host/preload/thread.h"

namespace hcasim::preload {
namespace {

using protocol::Call;

std::array<Descriptor, descriptor_table_size> descriptors;
long highest_served = -1;

bool is_in_table(long number) {
    return number >= 0 && number < descriptor_table_size;
}

bool is_blank(const Descriptor& entry) {
    return !(entry.served || entry.watches_outside || entry.ipv6_only || entry.is_counter ||
             entry.is_netlink || entry.is_signalfd);
}

void clear(Descriptor& entry) {
    const DeviceState& device = entry;
    entry = Descriptor{entry.outlives_close ? device : DeviceState{}};
}

void forget(long number) {
    Descriptor& entry = descriptor(number);
    if (entry.served) {
        const Hook hook;
        made_progress();
        keep_for_waiting_calls(number);
        if (entry.pages != nullptr && !std::exchange(entry.outlives_close, true)) {
            ask(Call::file_copy, {number, protocol::key_after_close(number)});
        }
        now() += Time{ask(Call::file_close, {number}).extra[0]};
    }
    // Not written unless it must be, so that the table's pages stay untouched.
    if (!is_blank(entry)) {
        clear(entry);
    }
}

void forget_pages(long number) {
    Descriptor& entry = descriptor(number);

    if (std::exchange(entry.outlives_close, false)) {
        const Hook hook;
        ask(Call::file_close, {protocol::key_after_close(number)});
    }
}

// Closing the last end of a pipe or a socket wakes the other end.
void announce_close() {
    if (on_simulated_time()) {
        const Hook hook;
        notify_io(true);
    }
}

bool may_wake_others(long number) {
    struct stat status = {};
    return !descriptor(number).served && !failed(raw(SYS_fstat, number, &status)) &&
           (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

long note_duplicate(long original, long copy) {
    if (failed(copy) || copy == original) {
        return copy;
    }
    forget(copy);
    Descriptor entry = descriptor(original);
    if (entry.served && is_in_table(copy)) {
        const Hook hook;
        mark_served(copy);
        ask(Call::file_copy, {original, copy});
    }
    if (!is_blank(entry)) {
        const DeviceState& own_device = descriptor(copy);
        static_cast<DeviceState&>(entry) = own_device;
        descriptor(copy) = entry;
    }
    return copy;
}

}  // namespace

Descriptor& descriptor(long number) {
    static thread_local Descriptor blank;
    return is_in_table(number) ? descriptors[number] : (blank = {});
}

void mark_served(long number) {
    clear(descriptor(number));
    descriptor(number).served = true;
    highest_served = std::max(highest_served, number);
}

bool is_nonblocking(long number) {
    return (raw(SYS_fcntl, number, F_GETFL) & O_NONBLOCK) != 0;
}

bool leads_outside(long number) {
    struct stat status = {};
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
    struct stat status = {};
    struct statfs file_system = {};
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
            return on_simulated_time() ? call_lock_file(call) : call.run_until_signal();
        default:
            return call.run();
    }
}

long call_munmap(const Syscall& call) {
    const long result = call_on_mappings(call);
    for (long number = 0; result == 0 && number <= highest_served; ++number) {
        if (remove_register_pages(static_cast<int>(number), call.get<std::uintptr_t>(0),
                                  call.get<std::size_t>(1))) {
            forget_pages(number);
        }
    }
    return result;
}

long call_fstat(const Syscall& call) {
    return descriptor(call.get<int>(0)).is_device
               ? raw(SYS_newfstatat, AT_FDCWD, "/dev/null", call.words[1], 0)
               : call.run();
}

}  // namespace hcasim::preload
