// What the kernel has mapped for this program. `environment` is the one that the process started with.
#pragma once

#include <cstdint>

// The linker's names for the ends of this library's code.
extern "C" const char __ehdr_start[], __etext[];  // NOLINT
asm(".hidden __ehdr_start, __etext");

namespace hcasim::preload::machine {

inline bool is_own_code(std::uint64_t address) {
    return address >= reinterpret_cast<std::uint64_t>(__ehdr_start) &&
           address < reinterpret_cast<std::uint64_t>(__etext);
}

// Go makes system calls on stacks too small for a signal frame.
bool is_go_program(char** environment);

// Sanitizers and the C library itself reach the vDSO's clocks past our replacements. They would mix the
// simulated cycle counter with the host's time, so they are turned into system calls.
void disable_vdso_clocks(char** environment);

}  // namespace hcasim::preload::machine
