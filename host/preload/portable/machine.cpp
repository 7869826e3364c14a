// A processor for which we trap nothing. The functions that serve traps are never reached.
#include "host/preload/machine.h"

#include <unistd.h>

#include <cerrno>

extern "C" long hcasim_raw_syscall(long number, long a0, long a1, long a2, long a3, long a4, long a5) {
    const int saved = errno;
    long result = syscall(number, a0, a1, a2, a3, a4, a5);
    if (result == -1) {
        result = -errno;
    }
    errno = saved;
    return result;
}

long hcasim::preload::Syscall::run_until_signal() const {
    return run();
}

namespace hcasim::preload::machine {

long serve_guarded(CallHandler handler, const Syscall& call) {
    return handler(call);
}

bool has_ended_blocking_call(void* /*context*/) {
    return false;
}

void break_blocking_call(void* /*context*/) {}

bool prepare_traps(char** /*environment*/) {
    return false;
}

void begin_thread() {}
void end_thread() {}
void end_traps() {}
void before_exec() {}
void after_failed_exec() {}
void resumed() {}
void expect_spin() {}

long spawn(const Syscall& /*call*/) {
    return -ENOSYS;
}

void (*signal_restorer())() {
    return nullptr;
}

bool handle_trap(int /*signal*/, siginfo_t* /*info*/, void* /*context*/) {
    return false;
}

}  // namespace hcasim::preload::machine
