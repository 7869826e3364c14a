// Catches every system call, the C library's internal ones too, by Linux's syscall user dispatch.
#include "host/preload/x86_64/traps.h"

#include <sys/prctl.h>

#include <cerrno>

#include "host/preload/clocks.h"
#include "host/preload/dispatch.h"
#include "host/preload/machine.h"
#include "host/preload/signals.h"
#include "host/preload/text.h"
#include "host/preload/thread.h"
#include "host/preload/x86_64/guarded.h"
#include "host/preload/x86_64/image.h"
#include "host/preload/x86_64/spin_alert.h"

namespace hcasim::preload::machine {
namespace {

constexpr int user_dispatch_code = 2;  // SYS_USER_DISPATCH, which the C library's headers lack

long set_dispatch(int mode) {
    const long begin = mode == PR_SYS_DISPATCH_ON ? to_word(&hcasim_untrapped_begin) : 0;
    const long end = mode == PR_SYS_DISPATCH_ON ? to_word(&hcasim_untrapped_end) : 0;
    return raw(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, mode, begin, end - begin, nullptr);
}

void handle_system_call(ucontext_t& context) {
    greg_t* registers = context.uc_mcontext.gregs;
    if (registers[REG_RAX] == SYS_rt_sigreturn) {
        registers[REG_RIP] = to_word(&hcasim_sigaction_restorer);
        return;
    }
    const Syscall call{registers[REG_RAX],
                       {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX], registers[REG_R10],
                        registers[REG_R8], registers[REG_R9]},
                       &context};
    if (thread.depth > 0 || thread.is_counted) {
        registers[REG_RAX] = dispatch(call);
        return;
    }
    // Handlers run once this one has returned, and so find the program at its call, as they would natively.
    // pthread_cancel depends on that.
    thread.is_in_trap = true;
    note_system_call(call);
    const long result = dispatch_once(call);
    leave_trap();
    if (result == restart_call) {
        registers[REG_RIP] -= system_call_length;
    } else {
        registers[REG_RAX] = result;
    }
}

bool handle_counter_read(ucontext_t& context) {
    greg_t* registers = context.uc_mcontext.gregs;
    const auto* code = reinterpret_cast<const std::uint8_t*>(registers[REG_RIP]);
    const bool is_rdtsc = code[0] == 0x0f && code[1] == 0x31;
    const bool is_rdtscp = code[0] == 0x0f && code[1] == 0x01 && code[2] == 0xf9;
    if (!is_rdtsc && !is_rdtscp) {
        return false;
    }
    std::uint64_t cycles = 0;
    if (on_simulated_time()) {
        cycles = read_counter();
    } else {
        trap_counter_reads(false);
        cycles = __builtin_ia32_rdtsc();
    }
    return_counter(registers, cycles, is_rdtscp);
    registers[REG_RIP] += is_rdtsc ? 2 : 3;
    return true;
}

}  // namespace

bool prepare_traps(char** environment) {
    // Valgrind would pass the request on to the kernel, and be trapped itself.
    const char* libraries = find_variable(environment, "LD_PRELOAD");
    if ((libraries != nullptr && contains(libraries, "vgpreload")) || own_status_field("TracerPid:") != 0 ||
        is_go_program(environment) || failed(set_dispatch(PR_SYS_DISPATCH_OFF))) {
        return false;
    }
    install_trap_handlers();
    disable_vdso_clocks(environment);
    return true;
}

void return_counter(greg_t* registers, std::uint64_t cycles, bool names_core) {
    registers[REG_RAX] = static_cast<std::uint32_t>(cycles);
    registers[REG_RDX] = static_cast<std::uint32_t>(cycles >> 32);
    if (names_core) {
        registers[REG_RCX] = thread.slot != nullptr ? thread.slot->core : 0;
    }
}

void leave_trap() {
    thread.is_in_trap = false;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    take_deferred_signals();
}

void trap_system_calls() {
    set_dispatch(PR_SYS_DISPATCH_ON);
}

void trap_counter_reads(bool trap) {
    raw(SYS_prctl, PR_SET_TSC, trap ? PR_TSC_SIGSEGV : PR_TSC_ENABLE);
}

void begin_thread() {
    forget_probe();
    trap_system_calls();
    trap_counter_reads(on_simulated_time());
}

void end_thread() {
    delete_probe_timer();
}

void end_traps() {
    if (!thread.lent_to_child) {
        delete_probe_timer();
        forget_probe();
    }
    trap_counter_reads(false);
    set_dispatch(PR_SYS_DISPATCH_OFF);
}

void before_exec() {
    if (!thread.lent_to_child) {
        delete_probe_timer();
    }
    trap_counter_reads(false);
}

void after_failed_exec() {
    trap_counter_reads(on_simulated_time());
}

void (*signal_restorer())() {
    return &hcasim_sigaction_restorer;
}

bool handle_trap(int signal, siginfo_t* info, void* context) {
    auto& interrupted = *static_cast<ucontext_t*>(context);
    if (signal == SIGTRAP) {
        return handle_probe(*info, interrupted);
    }
    if (info->si_code > 0 && fail_guarded_access(interrupted)) {
        return true;
    }
    stop_stepping(interrupted);
    thread.measuring_gap = false;
    if (signal == SIGSYS && info->si_code == user_dispatch_code) {
        handle_system_call(interrupted);
        return true;
    }
    return (signal == SIGSEGV && info->si_code == SI_KERNEL && handle_counter_read(interrupted)) ||
           (signal != SIGSYS && info->si_code > 0 && fail_guarded_call(*info, interrupted));
}

bool has_ended_blocking_call(void* context) {
    return static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP] == to_word(&hcasim_blocking_end);
}

void break_blocking_call(void* context) {
    greg_t& place = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
    if (place >= to_word(&hcasim_blocking_begin) && place < to_word(&hcasim_blocking_end)) {
        place = to_word(&hcasim_blocking_broken);
    }
}

}  // namespace hcasim::preload::machine

// Inside a hook no handler can run, so the call would be broken for ever.
long hcasim::preload::Syscall::run_until_signal() const {
    static_assert(offsetof(Syscall, words) == sizeof number);
    return thread.depth > 0 ? run() : hcasim_blocking_syscall(this, &thread.deferred_signals);
}
