#include "host/preload/calls/served_files.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>

#include "host/preload/activity.h"
#include "host/preload/calls/descriptors.h"
#include "host/preload/waiting.h"

namespace hcasim::preload {
namespace {

using protocol::Call;

// For each thread, one more than the simulator's name for the file that it is reading or writing.
std::array<std::atomic<long>, protocol::max_threads> held_files;

class HeldFile {
public:
    explicit HeldFile(int number) : entry_(held_files[slot_index(*thread.slot)]) { entry_ = number + 1; }
    ~HeldFile() {
        if (const long last = entry_.exchange(0) - 1; last < 0) {
            ask(Call::file_close, {last});
        }
    }
    HeldFile(const HeldFile&) = delete;
    HeldFile& operator=(const HeldFile&) = delete;

    long key() const { return entry_ - 1; }

private:
    std::atomic<long>& entry_;
};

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
    struct stat status = {};
    if (failed(raw(SYS_fstat, number, &status)) || !S_ISFIFO(status.st_mode)) {
        return false;
    }
    const Hook hook;
    return ask(Call::file_receive, {number, to_word(status.st_ino)}).value != 0;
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

long transfer_record(const Syscall& call) {
    const bool is_write = call.number == SYS_write;
    const int number = call.get<int>(0);
    const Hook hook;
    const HeldFile file(number);
    const auto attempt = [&] { return ask_file(call, file, is_write); };
    // A verbs command never waits, though it may be refused with EAGAIN.
    const bool is_command = descriptor(number).pages != nullptr && !descriptor(number).outlives_close;
    if (on_simulated_time() && is_command) {
        long answer = 0;
        const auto keep_answer = [&] { return answer = attempt(); };
        const Time began = now();
        retry_until(Time{}, keep_answer, [] { return protocol::wake_on_io; });
        spent(ThreadState::verbs, began);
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

}  // namespace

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
    if (!failed(number) && number < descriptor_table_size) {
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
    if (call.number == SYS_read || call.number == SYS_write) {
        return transfer_record(call);
    }
    if (call.get<int>(2) <= 0) {
        return call.get<int>(2) == 0 ? 0 : -EINVAL;
    }
    // Each of these files takes or gives one record at a time.
    const iovec first = *call.get<const iovec*>(1);
    return transfer_record(make_syscall(call.number == SYS_writev ? SYS_write : SYS_read, call.words[0],
                                        first.iov_base, first.iov_len));
}

void forget_waiting_calls() {
    for (std::atomic<long>& entry : held_files) {
        if (entry != 0) {
            entry = 0;
        }
    }
}

void keep_for_waiting_calls(long number) {
    for (std::size_t slot = 0; slot < held_files.size(); ++slot) {
        if (held_files[slot] == number + 1) {
            const long key = protocol::key_after_close(descriptor_table_size + static_cast<long>(slot));
            ask(Call::file_copy, {number, key});
            held_files[slot] = key + 1;
        }
    }
}

}  // namespace hcasim::preload
