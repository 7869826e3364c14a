// Copies one basic block of the program into code that charges for itself and never leaves the cache unseen.
// The copy keeps the program's own return addresses on the stack, and writes nothing else there.
#pragma once

#include "host/preload/cache/code_space.h"
#include "host/protocol/instruction_costs.h"

namespace hcasim::preload {

// What a call of the function that starts here costs.
enum class Toll : std::uint8_t { none, sized_call, string_call, text_call };

struct BlockSource {
    std::uint64_t limit = 0;  // where the executable memory ends
    Tariff tariff = Tariff::counted;
    Toll toll = Toll::none;
    bool may_change = false;  // without a system call, so the copy must compare each time that it runs
};

// Fills in `block`, whose place is given. Returns false if no instruction can be read there.
bool copy_block(CopiedBlock& block, const BlockSource& source, CodeSpace& space, Decode decode,
                const protocol::InstructionCosts& costs);

}  // namespace hcasim::preload
