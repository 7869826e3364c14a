// The program's registers while its thread is out of the cache. switch.S fills and empties it.
#pragma once

#include <ucontext.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdint>

namespace hcasim::preload {

// The preload is compiled without AVX, so it leaves the rest of the vector registers alone.
struct alignas(16) ProgramFrame {
    std::array<greg_t, REG_EFL + 1> registers;  // in the order of a signal's context
    std::uint32_t mxcsr;
    alignas(16) std::array<_libc_xmmreg, 16> xmm;
};
static_assert(offsetof(ProgramFrame, mxcsr) == 144 && offsetof(ProgramFrame, xmm) == 160);

}  // namespace hcasim::preload

extern "C" {
// Jumped to with the stack pointer at the thread's frame. It calls the next function, and goes back into the
// cache by the code that this returns.
void hcasim_leave_cache();
const void* hcasim_serve_exit(hcasim::preload::ProgramFrame& frame);

// Unblocks signals on the program's stack, where the kernel then makes their frames.
void hcasim_unblock_in_program(const hcasim::preload::ProgramFrame& frame, const std::uint64_t& signals);
void hcasim_after_bare_syscall();
// Jumps to `code`, with the stack and arguments that the kernel gives a handler.
[[noreturn]] void hcasim_begin_handler(int signal, siginfo_t* info, void* context, const void* code);
[[noreturn]] void hcasim_end_handler(void* context);

void hcasim_set_trap_flag();
}
