// A processor whose instructions we do not count.
#include "host/preload/counting.h"

namespace hcasim::preload::counting {

void start() {}
void seek_cache() {}
void enter_on_return(void* /*context*/) {}
void before_system_call(const Syscall& /*call*/) {}
void before_verb() {}
void before_hand_over(protocol::Request& /*request*/) {}
void before_exit() {}
void end_thread() {}
void after_fork() {}
void run_handler(std::uintptr_t /*handler*/, int /*signal*/, siginfo_t* /*info*/, void* /*context*/) {}

std::optional<CallerFrame> caller_frame() {
    return std::nullopt;
}

bool go_on_in(void* /*function*/) {
    return false;
}

bool absorb_signal(int /*signal*/, const siginfo_t& /*info*/, void* /*context*/) {
    return false;
}

bool show_program(bool /*is_fault*/, siginfo_t& /*info*/, void* /*context*/) {
    return false;
}

}  // namespace hcasim::preload::counting
