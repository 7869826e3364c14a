// The program's signal handlers run through ours, which holds a signal back while the thread is in a hook.
// SIGSYS, SIGSEGV and SIGTRAP carry our traps: they are never really blocked, and the rest are passed on.
#pragma once

#include <ucontext.h>
#include <cstdint>

#include "host/preload/syscall.h"

namespace hcasim::preload {

void install_trap_handlers();
// So that even a core dump shows the program's own addresses, and not those of a copy.
void catch_all_faults();

// The caller is to unblock them.
std::uint64_t take_deferred_signals();
// The handlers run natively, even if the thread is counted.
void deliver_deferred_signals();

// The mask that a handler's return restores.
inline std::uint64_t& mask_in(void* context) {
    return *reinterpret_cast<std::uint64_t*>(&static_cast<ucontext_t*>(context)->uc_sigmask);
}

// The mask of a thread that is in no handler of ours, without what we have deferred.
std::uint64_t blocked_by_program();
void block_for_program(std::uint64_t mask);

// Returned by a call that should be made again, now that the handlers have run.
inline constexpr long restart_call = -512;

// What a call that may be restarted returns when there are deferred signals.
long interruption();

// Applies the mask of ppoll and its kin. Handlers that end the wait run under it, if it outlives the Hook.
class TemporaryMask {
public:
    explicit TemporaryMask(const std::uint64_t* mask);
    ~TemporaryMask();
    TemporaryMask(const TemporaryMask&) = delete;
    TemporaryMask& operator=(const TemporaryMask&) = delete;

private:
    bool applied_;
    std::uint64_t previous_ = 0;
};

long set_signal_action(const Syscall& call);
long set_signal_mask(const Syscall& call);
long set_signal_stack(const Syscall& call);

}  // namespace hcasim::preload
