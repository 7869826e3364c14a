#include "host/preload/signals.h"

#include <cerrno>
#include <csignal>
#include <utility>

#include "host/preload/calls/timers.h"
#include "host/preload/counting.h"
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

bool needs_our_handler(int signal, const KernelAction& action) {
    const bool is_caught_fault =
        process.counts && action.handler == default_handler && (bit_of(signal) & fault_signals) != 0;
    return action.handler > ignoring_handler || (bit_of(signal) & trap_signals) != 0 || is_caught_fault;
}

long install(int signal, KernelAction action) {
    if (!needs_our_handler(signal, action)) {
        return raw(SYS_rt_sigaction, signal, &action, nullptr, sizeof action.mask);
    }
    if ((bit_of(signal) & trap_signals) != 0) {
        // Only a fault may need the alternate stack, which is too small for the others to nest on.
        // A counted process has few traps, but its faults may come from seclusion.
        const bool is_asked_for = (action.flags & SA_ONSTACK) != 0;
        const bool is_on_signal_stack =
            process.counts ? signal == SIGSEGV || is_asked_for : signal == SIGSEGV && is_asked_for;
        action.flags = SA_NODEFER | SA_RESTART | (is_on_signal_stack ? SA_ONSTACK : 0);
        action.mask = 0;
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
    mask_in(context) |= bit;
    thread.deferred_signals |= bit;
    machine::break_blocking_call(context);
    if (thread.slot != nullptr) {
        thread.slot->signal_arrived.store(1);
    }
}

void run_native_handler(const KernelAction& action, bool is_fault, int signal, siginfo_t* info,
                        void* context) {
    // A handler of a fault inside a hook may leave by longjmp.
    const int depth = is_fault ? std::exchange(thread.depth, 0) : thread.depth;
    const bool was_counted = std::exchange(thread.is_counted, false);
    const bool was_nested = std::exchange(thread.runs_native_handler, true);
    const bool was_in_trap = std::exchange(thread.is_in_trap, false);
    void* const guarded_frame = std::exchange(thread.guarded_frame, nullptr);
    if (was_in_trap) {
        // The mask of a call such as ppoll may have reached the kernel as the program gave it.
        raw(SYS_rt_sigprocmask, SIG_UNBLOCK, &trap_signals, nullptr, sizeof trap_signals);
    }
    reinterpret_cast<void (*)(int, siginfo_t*, void*)>(action.handler)(signal, info, context);
    thread.guarded_frame = guarded_frame;
    thread.is_in_trap = was_in_trap;
    thread.runs_native_handler = was_nested;
    thread.is_counted = thread.is_counted || was_counted;
    thread.depth = depth;
}

void on_signal(int signal, siginfo_t* info, void* context) {
    const bool is_trap_signal = (bit_of(signal) & trap_signals) != 0;
    if (counting::absorb_signal(signal, *info, context)) {
        return;
    }
    if ((is_trap_signal || signal == SIGBUS) && machine::handle_trap(signal, info, context)) {
        counting::enter_on_return(context);
        return;
    }
    const bool is_fault = (bit_of(signal) & fault_signals) != 0 && info->si_code > 0;
    const KernelAction action = program_actions[signal];
    if (action.handler == ignoring_handler && !is_fault) {
        return;
    }
    const bool is_at_edge = counting::show_program(is_fault, *info, context);
    if (action.handler <= ignoring_handler || (is_fault && (nominally_blocked & bit_of(signal)) != 0)) {
        const KernelAction fatal;
        raw(SYS_rt_sigaction, signal, &fatal, nullptr, sizeof fatal.mask);
        send_again(signal, info);
        return;
    }
    const bool is_busy =
        thread.depth > 0 || (thread.is_in_trap && !machine::has_ended_blocking_call(context));
    const bool must_wait =
        thread.is_counted ? !is_at_edge && !thread.lent_to_child : is_busy && !is_trap_signal;
    if (must_wait && !is_fault) {
        defer(signal, info, context);
        return;
    }
    if ((action.flags & SA_RESETHAND) != 0) {
        program_actions[signal] = {};
        install(signal, {});
    }
    take_timer_signal(*info);
    if (is_at_edge) {
        counting::run_handler(action.handler, signal, info, context);
    }
    run_native_handler(action, is_fault, signal, info, context);
}

}  // namespace

void install_trap_handlers() {
    // The profiler of a program built with -pg has started even before we have.
    for (int signal = 1; signal <= last_signal; ++signal) {
        KernelAction& action = program_actions[signal];
        raw(SYS_rt_sigaction, signal, nullptr, &action, sizeof action.mask);
        if (needs_our_handler(signal, action)) {
            install(signal, action);
        }
    }
    raw(SYS_rt_sigprocmask, SIG_UNBLOCK, &trap_signals, nullptr, sizeof trap_signals);
}

void catch_all_faults() {
    for (const int signal : {SIGSEGV, SIGTRAP, SIGBUS, SIGILL, SIGFPE}) {
        KernelAction action;
        set_signal_action(make_syscall(SYS_rt_sigaction, signal, nullptr, &action, sizeof action.mask));
        set_signal_action(make_syscall(SYS_rt_sigaction, signal, &action, nullptr, sizeof action.mask));
    }
}

std::uint64_t take_deferred_signals() {
    if (thread.deferred_signals != 0) {
        thread.slot->signal_arrived.store(0);
    }
    return std::exchange(thread.deferred_signals, 0);
}

void deliver_deferred_signals() {
    const bool was_counted = std::exchange(thread.is_counted, false);
    const bool was_in_trap = std::exchange(thread.is_in_trap, false);
    const std::uint64_t signals = take_deferred_signals();
    raw(SYS_rt_sigprocmask, SIG_UNBLOCK, &signals, nullptr, sizeof signals);
    thread.is_in_trap = was_in_trap;
    thread.is_counted = thread.is_counted || was_counted;
}

std::uint64_t blocked_by_program() {
    std::uint64_t mask = 0;
    raw(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &mask, sizeof mask);
    return mask & ~thread.deferred_signals;
}

void block_for_program(std::uint64_t mask) {
    thread.deferred_signals &= ~mask;
    mask |= thread.deferred_signals;
    raw(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask);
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
        previous_ = blocked_by_program();
        const std::uint64_t blocked = (*mask & ~trap_signals) | thread.deferred_signals;
        raw(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, nullptr, sizeof blocked);
    }
}

TemporaryMask::~TemporaryMask() {
    if (!applied_) {
        return;
    }
    if (thread.deferred_signals != 0 && thread.is_counted) {
        thread.mask_after_handler = previous_;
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
        if (!thread.lent_to_child && needs_our_handler(signal, action)) {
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
    const bool is_trapped = call.context != nullptr;
    const std::uint64_t previous =
        (is_trapped ? mask_in(call.context) : blocked_by_program()) | nominally_blocked;
    if (const auto* given = call.get<const std::uint64_t*>(1)) {
        const int how = call.get<int>(0);
        if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) {
            return -EINVAL;
        }
        const std::uint64_t kept = how == SIG_SETMASK ? 0 : previous;
        const std::uint64_t mask = how == SIG_UNBLOCK ? kept & ~*given : kept | *given;
        nominally_blocked = mask & trap_signals;
        if (is_trapped) {
            mask_in(call.context) = mask & ~trap_signals;
        } else {
            block_for_program(mask & ~trap_signals);
        }
    }
    if (auto* out = call.get<std::uint64_t*>(2)) {
        *out = previous;
    }
    return 0;
}

long set_signal_stack(const Syscall& call) {
    const long result = call.run();
    if (call.context != nullptr) {
        raw(SYS_sigaltstack, nullptr, &static_cast<ucontext_t*>(call.context)->uc_stack);
    }
    return result;
}

}  // namespace hcasim::preload
