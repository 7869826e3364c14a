#include "host/preload/signals.h"

#include <ucontext.h>

#include <cerrno>
#include <csignal>
#include <utility>

#include "host/preload/machine.h"
#include "host/preload/thread.h"

namespace hcasim::preload {
namespace {

// As the kernel has it, which is not as the C library does.
struct KernelAction {
    std::uintptr_t handler = 0;
    unsigned long flags = 0;
    void (*restorer)() = nullptr;
    std::uint64_t mask = 0;
};
constexpr unsigned long has_restorer = 0x04000000;
constexpr std::uintptr_t default_handler = 0;
constexpr std::uintptr_t ignoring_handler = 1;
constexpr int last_signal = 64;

constexpr std::uint64_t bit_of(int signal) {
    return std::uint64_t{1} << (signal - 1);
}
constexpr std::uint64_t trap_signals = bit_of(SIGSYS) | bit_of(SIGSEGV) | bit_of(SIGTRAP);
constexpr std::uint64_t fault_signals = trap_signals | bit_of(SIGBUS) | bit_of(SIGILL) | bit_of(SIGFPE);

std::array<KernelAction, last_signal + 1> program_actions;
thread_local std::uint64_t nominally_blocked = 0;

void on_signal(int signal, siginfo_t* info, void* context);

long install(int signal, KernelAction action) {
    if ((bit_of(signal) & trap_signals) != 0) {
        // Only a fault may need the alternate stack, which is too small for the others to nest on.
        action.flags = SA_NODEFER | SA_RESTART | (signal == SIGSEGV ? action.flags & SA_ONSTACK : 0);
        action.mask = 0;
    } else if (action.handler <= ignoring_handler) {
        return raw(SYS_rt_sigaction, signal, &action, nullptr, sizeof action.mask);
    }
    action.handler = reinterpret_cast<std::uintptr_t>(&on_signal);
    action.flags = (action.flags & ~SA_RESETHAND) | SA_SIGINFO | has_restorer;
    action.restorer = machine::signal_restorer();
    action.mask &= ~trap_signals;
    return raw(SYS_rt_sigaction, signal, &action, nullptr, sizeof action.mask);
}

void send_again(int signal, siginfo_t* info) {
    raw(SYS_rt_tgsigqueueinfo, raw(SYS_getpid), raw(SYS_gettid), signal, info);
}

// Leaves the signal pending and blocked, so that the kernel delivers it properly when the hook ends.
void defer(int signal, siginfo_t* info, void* context) {
    const std::uint64_t bit = bit_of(signal);
    raw(SYS_rt_sigprocmask, SIG_BLOCK, &bit, nullptr, sizeof bit);
    send_again(signal, info);
    *reinterpret_cast<std::uint64_t*>(&static_cast<ucontext_t*>(context)->uc_sigmask) |= bit;
    thread.deferred_signals |= bit;
    if (thread.slot != nullptr) {
        thread.slot->signal_arrived.store(1);
    }
}

void on_signal(int signal, siginfo_t* info, void* context) {
    const bool is_trap_signal = (bit_of(signal) & trap_signals) != 0;
    if ((is_trap_signal || signal == SIGBUS) && machine::handle_trap(signal, info, context)) {
        return;
    }
    const bool is_fault = (bit_of(signal) & fault_signals) != 0 && info->si_code > 0;
    const KernelAction action = program_actions[signal];
    if (action.handler == ignoring_handler && !is_fault) {
        return;
    }
    if (action.handler <= ignoring_handler || (is_fault && (nominally_blocked & bit_of(signal)) != 0)) {
        const KernelAction fatal;
        raw(SYS_rt_sigaction, signal, &fatal, nullptr, sizeof fatal.mask);
        send_again(signal, info);
        return;
    }
    if (thread.depth > 0 && !is_fault && !is_trap_signal) {
        defer(signal, info, context);
        return;
    }
    if ((action.flags & SA_RESETHAND) != 0) {
        program_actions[signal] = {};
        install(signal, {});
    }
    // A handler of a fault inside a hook may leave by longjmp.
    const int depth = is_fault ? std::exchange(thread.depth, 0) : thread.depth;
    reinterpret_cast<void (*)(int, siginfo_t*, void*)>(action.handler)(signal, info, context);
    thread.depth = depth;
}

}  // namespace

void install_trap_handlers() {
    for (const int signal : {SIGSYS, SIGSEGV, SIGTRAP}) {
        raw(SYS_rt_sigaction, signal, nullptr, &program_actions[signal], sizeof(std::uint64_t));
        install(signal, {});
    }
    raw(SYS_rt_sigprocmask, SIG_UNBLOCK, &trap_signals, nullptr, sizeof trap_signals);
}

void deliver_deferred_signals() {
    const std::uint64_t signals = std::exchange(thread.deferred_signals, 0);
    thread.slot->signal_arrived.store(0);
    raw(SYS_rt_sigprocmask, SIG_UNBLOCK, &signals, nullptr, sizeof signals);
}

long interruption() {
    for (int signal = 1; signal <= last_signal; ++signal) {
        if ((thread.deferred_signals & bit_of(signal)) != 0 &&
            (program_actions[signal].flags & SA_RESTART) == 0) {
            return -EINTR;
        }
    }
    return restart_call;
}

TemporaryMask::TemporaryMask(const std::uint64_t* mask) : applied_(mask != nullptr) {
    if (applied_) {
        const std::uint64_t blocked = (*mask & ~trap_signals) | thread.deferred_signals;
        raw(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, &previous_, sizeof blocked);
        previous_ &= ~thread.deferred_signals;
    }
}

TemporaryMask::~TemporaryMask() {
    if (!applied_) {
        return;
    }
    if (thread.deferred_signals != 0) {
        const int depth = std::exchange(thread.depth, 0);
        deliver_deferred_signals();
        thread.depth = depth;
    }
    const std::uint64_t blocked = previous_ | thread.deferred_signals;
    raw(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, nullptr, sizeof blocked);
}

long set_signal_action(const Syscall& call) {
    const int signal = call.get<int>(0);
    const auto* wanted = call.get<const KernelAction*>(1);
    auto* previous = call.get<KernelAction*>(2);
    KernelAction current;
    const long result = call.with(1, nullptr).with(2, &current).run();
    if (failed(result)) {
        return result;
    }
    if (current.handler == reinterpret_cast<std::uintptr_t>(&on_signal)) {
        current = program_actions[signal];
    }
    if (wanted != nullptr) {
        const KernelAction action = *wanted;
        if (signal == SIGKILL || signal == SIGSTOP) {
            return -EINVAL;
        }
        // The child of posix_spawn has handlers of its own, but its parent's memory.
        if (!thread.lent_to_child &&
            (action.handler > ignoring_handler || (bit_of(signal) & trap_signals) != 0)) {
            program_actions[signal] = action;
        }
        install(signal, action);
    }
    if (previous != nullptr) {
        *previous = current;
    }
    return 0;
}

long set_signal_mask(const Syscall& call) {
    if (call.get<std::size_t>(3) != sizeof(std::uint64_t)) {
        return -EINVAL;
    }
    std::uint64_t& real = machine::saved_mask(call);
    const std::uint64_t previous = real | nominally_blocked;
    if (const auto* given = call.get<const std::uint64_t*>(1)) {
        const int how = call.get<int>(0);
        if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) {
            return -EINVAL;
        }
        const std::uint64_t kept = how == SIG_SETMASK ? 0 : previous;
        const std::uint64_t mask = how == SIG_UNBLOCK ? kept & ~*given : kept | *given;
        nominally_blocked = mask & trap_signals;
        real = mask & ~trap_signals;
    }
    if (auto* out = call.get<std::uint64_t*>(2)) {
        *out = previous;
    }
    return 0;
}

long set_signal_stack(const Syscall& call) {
    const long result = call.run();
    raw(SYS_sigaltstack, nullptr, &machine::saved_stack(call));
    return result;
}

}  // namespace hcasim::preload
