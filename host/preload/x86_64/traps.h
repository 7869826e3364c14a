// Shared by the files that handle traps on x86-64.
#pragma once

#include <ucontext.h>

#include <csignal>

extern "C" {
void hcasim_untrapped_begin();
void hcasim_untrapped_end();
void hcasim_sigaction_restorer();
void hcasim_breakpoint();
void hcasim_after_breakpoint();
long hcasim_raw_clone(long flags, void* frame, long parent_tid, long child_tid, long tls,
                      void (*start)(void*));
}

namespace hcasim::preload::machine {

void trap_system_calls();
void trap_counter_reads(bool trap);

// The spin probe. It returns false for a SIGTRAP that is not its own.
bool handle_probe(const siginfo_t& info, ucontext_t& context);
void stop_stepping(ucontext_t& context);
void forget_probe();

}  // namespace hcasim::preload::machine
