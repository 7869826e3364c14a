// The rarer ways to block: System V semaphores and queues, POSIX message queues, and locks with priority
// inheritance. Some take a deadline on the calendar, which the real kernel would wait years for.
#include <linux/futex.h>
#include <sys/msg.h>
#include <sys/sem.h>

#include <algorithm>

#include "host/preload/calls/calls.h"
#include "host/preload/calls/descriptors.h"
#include "host/preload/clocks.h"
#include "host/preload/waiting.h"

namespace hcasim::preload {
namespace {

template <class Attempt>
long wait_and_notify(Time deadline, Attempt attempt) {
    const long result = retry_until(deadline, attempt, [] { return protocol::wake_on_io; });
    if (!failed(result)) {
        notify_io();
    }
    return result;
}

}  // namespace

long call_semop(const Syscall& call) {
    const auto* operations = call.get<const sembuf*>(1);
    const auto* timeout = call.number == SYS_semtimedop ? call.get<const timespec*>(3) : nullptr;
    constexpr unsigned most_operations = 500;
    if (operations == nullptr || call.get<unsigned>(2) > most_operations ||
        (timeout != nullptr && !is_valid(*timeout)) ||
        std::any_of(operations, operations + call.get<unsigned>(2),
                    [](const sembuf& operation) { return (operation.sem_flg & IPC_NOWAIT) != 0; })) {
        return call_and_notify(call);
    }
    const Hook hook;
    const timespec at_once{};
    const long result = wait_and_notify(timeout == nullptr ? never : from_now(span_of(*timeout)), [&] {
        return raw(SYS_semtimedop, call.words[0], operations, call.words[2], &at_once);
    });
    return result == timed_out ? -EAGAIN : result;
}

long call_system_v_message(const Syscall& call) {
    const std::size_t flags = call.number == SYS_msgsnd ? 3 : 4;
    if ((call.get<int>(flags) & IPC_NOWAIT) != 0) {
        return call_and_notify(call);
    }
    const Hook hook;
    return wait_and_notify(never, [&] {
        const long result = call.with(flags, call.get<int>(flags) | IPC_NOWAIT).run();
        return result == -ENOMSG ? -EAGAIN : result;
    });
}

long call_posix_message(const Syscall& call) {
    const auto* deadline = call.get<const timespec*>(4);
    if (is_nonblocking(call.get<int>(0)) || (deadline != nullptr && !is_valid(*deadline))) {
        return call_and_notify(call);
    }
    const Hook hook;
    const timespec long_ago{};
    return restartable(
        wait_and_notify(deadline == nullptr ? never : moment_of(CLOCK_REALTIME, *deadline), [&] {
            const long result = call.with(4, &long_ago).run();
            return result == -ETIMEDOUT ? -EAGAIN : result;
        }));
}

// A failed try marks the lock as wanted, so its owner unlocks it by a system call, of which we hear.
long call_lock_inheriting_priority(const Syscall& call) {
    const int operation = call.get<int>(1);
    const auto* deadline = call.get<const timespec*>(3);
    if (deadline != nullptr && !is_valid(*deadline)) {
        return -EINVAL;
    }
    const bool is_on_calendar =
        (operation & FUTEX_CMD_MASK) == FUTEX_LOCK_PI || (operation & FUTEX_CLOCK_REALTIME) != 0;
    const Hook hook;
    const long result = wait_and_notify(
        deadline == nullptr ? never : moment_of(is_on_calendar ? CLOCK_REALTIME : CLOCK_MONOTONIC, *deadline),
        [&] { return raw(SYS_futex, call.words[0], FUTEX_TRYLOCK_PI | (operation & FUTEX_PRIVATE_FLAG)); });
    return result == -EINTR ? restart_call : result;
}

}  // namespace hcasim::preload
