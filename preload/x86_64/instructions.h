// The little that the spin probe needs to know about the instruction at which a thread stands.
#pragma once

#include <ucontext.h>

#include <cstdint>

namespace hcasim::preload::machine {

// How likely it is to take a lock: 3 for a compare-and-swap, 2 for another locked operation, 1 for an
// exchange that stores non-zero, else 0.
int likeness_to_locking(const ucontext_t& context);

struct MemoryOperand {
    enum class Kind {
        none,
        absolute,
        after_next_instruction,  // `address` counts from there
        unknown,                 // not one of the loads, comparisons and jumps of which plain spins consist
    };
    Kind kind = Kind::none;
    std::uint64_t address = 0;
};

// It is at most 8 bytes wide.
MemoryOperand memory_operand_of(const ucontext_t& context);

}  // namespace hcasim::preload::machine
