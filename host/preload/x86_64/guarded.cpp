#include "host/preload/x86_64/guarded.h"

#include <cerrno>
#include <cstdlib>

#include "host/preload/machine.h"
#include "host/preload/thread.h"
#include "host/preload/x86_64/image.h"

namespace hcasim::preload::machine {

long serve_guarded(CallHandler handler, const Syscall& call) {
    void* const outer_frame = thread.guarded_frame;
    const int depth = thread.depth;
    const long result = hcasim_guarded_call(call, handler, &thread.guarded_frame);
    thread.guarded_frame = outer_frame;
    if (thread.depth > depth) {
        // The fault skipped the end of its hooks.
        thread.depth = depth;
        const Hook hook;
    }
    return result;
}

bool fail_guarded_call(const siginfo_t& info, ucontext_t& context) {
    constexpr long reach_of_stack_access = 256;
    greg_t* registers = context.uc_mcontext.gregs;
    const bool has_overflowed = std::abs(to_word(info.si_addr) - registers[REG_RSP]) < reach_of_stack_access;
    if (thread.guarded_frame == nullptr || !is_own_code(registers[REG_RIP]) || has_overflowed) {
        return false;
    }
    registers[REG_RSP] = to_word(thread.guarded_frame);
    registers[REG_RIP] = to_word(&hcasim_guarded_call_ends);
    registers[REG_RAX] = -EFAULT;
    return true;
}

}  // namespace hcasim::preload::machine
