// Shared by the files that handle traps on x86-64.
#pragma once

#include <ucontext.h>

#include <csignal>
#include <cstdint>

extern "C" {
void hcasim_untrapped_begin();
void hcasim_untrapped_end();
void hcasim_sigaction_restorer();
void hcasim_breakpoint();
void hcasim_after_breakpoint();
long hcasim_blocking_syscall(const void* call, const std::uint64_t* deferred_signals);
void hcasim_blocking_begin();
void hcasim_blocking_end();
void hcasim_blocking_broken();
long hcasim_raw_vfork(long flags, void* frame, void* copy, long end, void (*start)(void*));
long hcasim_raw_clone(long flags, void* frame, long parent_tid, long child_tid, long tls,
                      void (*start)(void*));
}

namespace hcasim::preload::machine {

inline constexpr greg_t trap_flag = 0x100;
inline constexpr greg_t system_call_length = 2;

// The return from the signal frame unblocks the signals that have waited.
void leave_trap();

void trap_system_calls();
void trap_counter_reads(bool trap);

// Fills the registers as rdtsc or rdtscp does.
void return_counter(greg_t* registers, std::uint64_t cycles, bool names_core);

bool is_probe(const siginfo_t& info);
// The spin probe. It returns false for a SIGTRAP that is not its own.
bool handle_probe(const siginfo_t& info, ucontext_t& context);
void stop_stepping(ucontext_t& context);
void forget_probe();

}  // namespace hcasim::preload::machine
