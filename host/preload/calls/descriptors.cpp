#include "host/preload/calls/descriptors.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>
#include <utility>

#include "host/preload/calls/calls.h"
#include "host/preload/calls/network.h"
#include "host/preload/waiting.h"

namespace hcasim::preload {
namespace {

using protocol::Call;

std::array<Descriptor, 65536> descriptors;
long highest_served = -1;

// A call that waits for a file keeps it open, even if another thread closes the descriptor.
class HeldFile {
public:
    explicit HeldFile(int number) : key_(keys[slot_index(*thread.slot)]) { key_ = number + 1; }
    ~HeldFile() {
        if (const long last = key_.exchange(0) - 1; last < 0) {
            ask(Call::file_close, {last});
        }
    }
    HeldFile(const HeldFile&) = delete;
    HeldFile& operator=(const HeldFile&) = delete;

    // The simulator's name for the file.
    long key() const { return key_ - 1; }

    static void before_close(long number) {
        for (std::size_t slot = 0; slot < keys.size(); ++slot) {
            if (keys[slot] == number + 1) {
                const long key = protocol::key_after_close(static_cast<long>(descriptors.size() + slot));
                ask(Call::file_copy, {number, key});
                keys[slot] = key + 1;
            }
        }
    }

private:
    // One more than the key, for each thread.
    static inline std::array<std::atomic<long>, protocol::max_threads> keys{};

    std::atomic<long>& key_;
};

bool is_in_table(long number) {
    return number >= 0 && number < static_cast<long>(descriptors.size());
}

// Verbs find a device's pages by the number that its descriptor had.
void clear(Descriptor& entry) {
    const Descriptor former = entry;
    entry = {};
    if (former.outlives_close) {
        entry = former;
        entry.served = entry.is_device = entry.watches_outside = entry.ipv6_only = false;
        entry.is_counter = entry.is_route_socket = entry.is_signalfd = false;
    }
}

void mark_served(long number) {
    clear(descriptor(number));
    descriptor(number).served = true;
    highest_served = std::max(highest_served, number);
}

void forget(long number) {
    Descriptor& entry = descriptor(number);
    if (entry.served) {
        const Hook hook;
        made_progress();
        HeldFile::before_close(number);
        if (entry.uar != nullptr && !std::exchange(entry.outlives_close, true)) {
            ask(Call::file_copy, {number, protocol::key_after_close(number)});
        }
        now() += Time{ask(Call::file_close, {number}).extra[0]};
    }
    // Not written unless it must be, so that the table's pages stay untouched.
    if (entry.served || entry.watches_outside || entry.ipv6_only || entry.is_counter ||
        entry.is_route_socket || entry.is_signalfd) {
        clear(entry);
    }
}

void forget_pages(long number) {
    Descriptor& entry = descriptor(number);
    entry.uar = entry.blueflame = nullptr;
    if (std::exchange(entry.outlives_close, false)) {
        const Hook hook;
        ask(Call::file_close, {protocol::key_after_close(number)});
    }
}

template <class Visit>
void for_each_right(msghdr& message, Visit visit) {
    const auto* control = static_cast<const char*>(message.msg_control);
    for (std::size_t offset = 0; offset + sizeof(cmsghdr) <= message.msg_controllen;) {
        const auto& part = *reinterpret_cast<const cmsghdr*>(control + offset);
        if (part.cmsg_len < sizeof part || part.cmsg_len > message.msg_controllen - offset) {
            return;
        }
        if (part.cmsg_level == SOL_SOCKET && part.cmsg_type == SCM_RIGHTS) {
            std::for_each_n(reinterpret_cast<const int*>(CMSG_DATA(&part)),
                            (part.cmsg_len - sizeof part) / sizeof(int), visit);
        }
        offset += CMSG_ALIGN(part.cmsg_len);
    }
}

bool is_file_in_flight(int number) {
    struct stat status {};
    if (failed(raw(SYS_fstat, number, &status)) || !S_ISFIFO(status.st_mode)) {
        return false;
    }
    const Hook hook;
    return ask(Call::file_receive, {number, to_word(status.st_ino)}).value != 0;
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
    return !descriptor(number).served && !failed(raw(SYS_fstat, number, &status)) &&
           (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

long note_duplicate(long original, long copy) {
    if (failed(copy) || copy == original) {
        return copy;
    }
    forget(copy);
    if (descriptor(original).is_signalfd) {
        descriptor(copy).is_signalfd = true;
    }
    if (descriptor(original).served && is_in_table(copy)) {
        const Hook hook;
        mark_served(copy);
        descriptor(copy).is_device = descriptor(original).is_device;
        ask(Call::file_copy, {original, copy});
    }
    return copy;
}

long ask_file(const Syscall& call, const HeldFile& file, bool is_write) {
    const protocol::Reply reply =
        ask(is_write ? Call::file_write : Call::file_read, {file.key(), call.words[1], call.words[2]});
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
long read_blocking(const Syscall& call, const HeldFile& file) {
    const bool in_kernel = descriptor(call.get<int>(0)).on_kernel_path;
    made_progress();
    add_jitter();
    now() += in_kernel ? Time{} : settings().costs.system_call;
    long result = 0;
    for (bool signalled = false; (result = ask_file(call, file, false)) == -EAGAIN;) {
        if (is_interrupted(signalled)) {
            result = -EINTR;
            break;
        }
        const protocol::Reply& reply = ask(Call::file_await, {file.key()});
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

void release_files_in(msghdr& message) {
    for_each_right(message, [](int number) {
        if (descriptor(number).served) {
            const Hook hook;
            ask(Call::file_send, {number});
        }
    });
}

void take_back_files_in(msghdr& message) {
    for_each_right(message,
                   [](int number) { return descriptor(number).served && is_file_in_flight(number); });
}

void adopt_files_in(msghdr& message) {
    for_each_right(message, [](int number) {
        if (is_file_in_flight(number)) {
            mark_served(number);
        }
    });
}

long install_opened_file(int flags) {
    long number = fetch_descriptor(slot_index(*thread.slot));
    if (!failed(number)) {
        // The connection that brought it had the lowest free number, which open() must return.
        const int command = (flags & O_CLOEXEC) != 0 ? F_DUPFD_CLOEXEC : F_DUPFD;
        long lowest = raw(SYS_fcntl, number, command, 0);
        while (descriptor(lowest).outlives_close) {
            raw(SYS_close, lowest);
            lowest = raw(SYS_fcntl, number, command, lowest + 1);
        }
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

long transfer_on_served_file(const Syscall& call) {
    const bool is_write = call.number == SYS_write || call.number == SYS_writev;
    const int number = call.get<int>(0);
    if (call.number == SYS_readv || call.number == SYS_writev) {
        // Each of these files takes or gives one record at a time.
        const auto* first = call.get<const iovec*>(1);
        return call.get<int>(2) <= 0
                   ? (call.get<int>(2) == 0 ? 0 : -EINVAL)
                   : transfer_on_served_file(make_syscall(is_write ? SYS_write : SYS_read, number,
                                                          first->iov_base, first->iov_len));
    }
    const Hook hook;
    const HeldFile file(number);
    const auto attempt = [&] { return ask_file(call, file, is_write); };
    // A verbs command never waits, though it may be refused with EAGAIN.
    const bool is_command = descriptor(number).uar != nullptr && !descriptor(number).outlives_close;
    if (on_simulated_time() && is_command) {
        long answer = 0;
        retry_until(
            Time{}, [&] { return answer = attempt(); }, [] { return protocol::wake_on_io; });
        return answer;
    }
    if (on_simulated_time()) {
        if (is_nonblocking(number)) {
            return look_once(number, protocol::wake_on_io, attempt);
        }
        return restartable(is_write ? retry_until(never, attempt, [] { return protocol::wake_on_io; })
                                    : read_blocking(call, file));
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
            return on_simulated_time() ? call_lock_file(call) : call.run_until_signal();
        default:
            return call.run();
    }
}

long call_munmap(const Syscall& call) {
    const long result = call_unmap(call);
    for (long number = 0; result == 0 && number <= highest_served; ++number) {
        const std::uint8_t* page = descriptor(number).uar;
        if (page != nullptr && to_word(page) - call.get<std::uintptr_t>(0) < call.get<std::size_t>(1)) {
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
