// Runs a thread's plainest integer instructions for it, on the registers in its signal frame. That takes
// nanoseconds where a single step takes microseconds, and shows exactly what a loop reads and changes.
#pragma once

#include <ucontext.h>

#include <cstdint>
#include <optional>

namespace hcasim::preload::machine {

struct Effects {
    std::optional<std::uint64_t> loaded;  // the address of up to 8 bytes
    bool changed_memory = false;
};

// Returns nothing, and changes nothing, if the instruction is not one that it knows, or would fault. It also
// refuses to move the stack pointer below `stack_limit`, or to store into the signal frame that lies there.
std::optional<Effects> interpret_instruction(greg_t* registers, std::uint64_t stack_limit);

}  // namespace hcasim::preload::machine
