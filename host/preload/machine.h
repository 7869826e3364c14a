// What depends on the processor: trapping system calls and rdtsc, and following a spin.
// x86_64/ has all of it. portable/ has none, and leaves only the calls in libc_calls.cpp.
#pragma once

#include <csignal>
#include <cstdint>

#include "host/preload/syscall.h"

namespace hcasim::preload::machine {

// Installs the handlers. Returns false where traps would do harm or do not exist.
bool prepare_traps(char** environment);

// Starts trapping in the calling thread.
void begin_thread();
void end_thread();

// Stops trapping in the calling thread, for good.
void end_traps();

// The rdtsc trap survives exec, and would kill the new program's loader.
void before_exec();
void after_failed_exec();

// Called when the thread has the baton again.
void resumed();
// Called on the way out of a hook after which the thread has been wont to spin.
void expect_spin();

// Makes the call return EFAULT, as the kernel would, if the handler faults on a pointer of the program's.
long serve_guarded(CallHandler handler, const Syscall& call);

// Whether a signal has come just as Syscall::run_until_signal had its result from the kernel.
bool has_ended_blocking_call(void* context);
// Keeps Syscall::run_until_signal from entering the kernel, or from entering it again.
void break_blocking_call(void* context);

// The calls clone, fork and vfork.
long spawn(const Syscall& call);

// Where signal handlers must return to, for sigreturn not to be trapped itself.
void (*signal_restorer())();

// Handles SIGSYS, SIGSEGV, SIGBUS or SIGTRAP, and returns true, if it was one of our traps.
bool handle_trap(int signal, siginfo_t* info, void* context);

}  // namespace hcasim::preload::machine
