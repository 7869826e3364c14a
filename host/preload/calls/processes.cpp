// The end of threads and programs, waiting for children, and sending signals.
#include <linux/sched.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "host/preload/calls/calls.h"
#include "host/preload/counting.h"
#include "host/preload/environment.h"
#include "host/preload/machine.h"
#include "host/preload/waiting.h"

namespace hcasim::preload {
namespace {

using protocol::Call;

long exec_untrapped(const Syscall& call) {
    machine::before_exec();
    const long error = exec_inside_run(call, call.number == SYS_execve ? 2 : 3);
    machine::after_failed_exec();
    return error;
}

long reap(const Syscall& call) {
    if (call.number == SYS_wait4) {
        const long pid = call.with(2, call.get<int>(2) | WNOHANG).run();
        return pid == 0 ? -EAGAIN : pid;
    }
    siginfo_t own{};
    auto* info = call.words[2] != 0 ? call.get<siginfo_t*>(2) : &own;
    const long result = call.with(2, info).with(3, call.get<int>(3) | WNOHANG).run();
    return result == 0 && info->si_pid == 0 ? -EAGAIN : result;
}

std::array<uid_t, 6> user_and_group_ids() {
    std::array<uid_t, 6> ids{};
    raw(SYS_getresuid, ids.data(), &ids[1], &ids[2]);
    raw(SYS_getresgid, &ids[3], &ids[4], &ids[5]);
    return ids;
}

}  // namespace

long call_exec(const Syscall& call) {
    if (thread.lent_to_child) {
        return exec_untrapped(call);
    }
    const Hook hook;
    ask(Call::exec_begins);
    // A deferred signal is blocked, and the new program would inherit that.
    const long error = thread.deferred_signals != 0 ? restart_call : exec_untrapped(call);
    ask(Call::exec_failed);
    return error;
}

// What clone cannot do is refused as by a kernel without clone3, for which callers are prepared.
long call_clone3(const Syscall& call) {
    constexpr std::size_t page_size = 4096;
    const auto size = call.get<std::size_t>(1);
    if (size < CLONE_ARGS_SIZE_VER0 || size > page_size) {
        return size > page_size ? -E2BIG : -EINVAL;
    }
    clone_args given{};
    std::memcpy(&given, call.get<const void*>(0), std::min(size, sizeof given));
    if (given.exit_signal >= _NSIG || (given.flags & (CSIGNAL & ~CLONE_NEWTIME)) != 0 ||
        (given.stack == 0) != (given.stack_size == 0) ||
        ((given.flags & (CLONE_THREAD | CLONE_PARENT)) != 0 && given.exit_signal != 0)) {
        return -EINVAL;
    }
    const bool wants_pidfd = (given.flags & CLONE_PIDFD) != 0;
    if (given.flags > UINT32_MAX || (given.flags & CLONE_NEWTIME) != 0 || given.set_tid_size != 0 ||
        (wants_pidfd && (given.flags & CLONE_PARENT_SETTID) != 0)) {
        return -ENOSYS;
    }
    Syscall clone = make_syscall(SYS_clone, given.flags | given.exit_signal, given.stack + given.stack_size,
                                 wants_pidfd ? given.pidfd : given.parent_tid, given.child_tid, given.tls);
    clone.context = call.context;
    return machine::spawn(clone);
}

long call_exit(const Syscall& call) {
    const Hook hook;
    machine::end_thread();
    counting::before_exit();
    // Others may run until this thread's clock, so it must still be alive when its turn comes.
    ask(Call::sync);
    counting::end_thread();
    take_leave(call.number == SYS_exit ? Call::thread_exits : Call::process_exits, thread.exit_word);
    return call.run();
}

long call_wait(const Syscall& call) {
    if (thread.has_unseen_child) {
        return call.run_until_signal();
    }
    const Hook hook;
    const auto attempt = [&] { return reap(call); };
    if ((call.get<int>(call.number == SYS_wait4 ? 2 : 3) & WNOHANG) != 0) {
        const long result = look_once(SYS_wait4, protocol::wake_on_io | protocol::wake_on_child, attempt);
        return result == -EAGAIN ? 0 : result;
    }
    return restartable(retry_until(never, attempt, [] { return protocol::wake_on_child; }));
}

long call_kill(const Syscall& call) {
    const Hook hook;
    made_progress();
    now() += settings().costs.system_call;
    catch_up_fully();
    const long result = call.run();
    const bool names_process = call.number != SYS_tkill && call.number != SYS_pidfd_send_signal;
    if (!failed(result)) {
        ask(Call::notify_signal, {names_process ? std::max(call.get<int>(0), 0) : 0});
    }
    return result;
}

// The simulator shares its process group with the programs, but is none of them.
long call_kill_any(const Syscall& call) {
    const int target = call.get<int>(0);
    const int signal = call.get<int>(1);
    if (target <= 0 && signal > 0 && signal < _NSIG) {
        const long group = target == 0 ? raw(SYS_getpgid, 0) : target == -1 ? -1 : -long{target};
        if (group == -1 || group == raw(SYS_getpgid, settings().simulator)) {
            const Hook hook;
            made_progress();
            now() += settings().costs.system_call;
            return ask(Call::signal_group, {group, signal}).value;
        }
    }
    return on_simulated_time() ? call_kill(call) : call.run();
}

// These two carry our traps.
long call_prctl(const Syscall& call) {
    const int option = call.get<int>(0);
    return option == PR_SET_SYSCALL_USER_DISPATCH || option == PR_SET_TSC ? -EINVAL : call.run();
}

// Device files serve only the credentials that opened them. Linux makes new ones for each of these calls,
// unless it is setresuid or setresgid and changes nothing.
long call_change_credentials(const Syscall& call) {
    const bool may_keep = call.number == SYS_setresuid || call.number == SYS_setresgid;
    const auto before = user_and_group_ids();
    const long result = call.run();
    if (result == 0 && !(may_keep && before == user_and_group_ids())) {
        ++process.block->credential_changes;
    }
    return result;
}

// A debugger would stop its child at each of our traps, so the child joins afresh, without them.
long call_ptrace(const Syscall& call) {
    if (call.get<int>(0) != PTRACE_TRACEME) {
        return call.run();
    }
    if (thread.lent_to_child) {
        machine::end_traps();
        return call.run();
    }
    const auto& slots = process.block->slots;
    const auto is_another_thread = [](const protocol::Slot& slot) {
        return &slot != thread.slot && slot.turn != protocol::Turn::unused;
    };
    if (process.opened_device ||
        std::any_of(slots.begin(), slots.begin() + settings().slot_count, is_another_thread)) {
        return -EPERM;
    }
    machine::end_traps();
    process.trapping = false;
    pthread_atfork(nullptr, nullptr, join_after_fork);
    join_after_fork();
    return call.run();
}

}  // namespace hcasim::preload
