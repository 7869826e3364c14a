#include "host/preload/x86_64/plain_spin.h"

#include <algorithm>

#include "host/preload/x86_64/interpreter.h"

namespace hcasim::preload::machine {
namespace {

constexpr int shortest_search = 8;
constexpr int longest_search = 128;

}  // namespace

PlainSpin::PlainSpin(ucontext_t& context)
    : registers_(context.uc_mcontext.gregs), stack_limit_(registers_[REG_RSP]) {}

// Brent's search for a cycle: each attempt starts where the last ended, and goes twice as far.
bool PlainSpin::find() {
    Lap lap = Lap::open;
    for (int steps = shortest_search; steps <= longest_search && lap == Lap::open; steps *= 2) {
        lap = follow(steps);
    }
    return lap == Lap::closed;
}

bool PlainSpin::goes_on() {
    return follow(lap_length_) == Lap::closed;
}

PlainSpin::Lap PlainSpin::follow(int most_steps) {
    // The general registers, the instruction pointer and the flags.
    std::array<greg_t, REG_EFL + 1> start{};
    std::copy_n(registers_, start.size(), start.begin());
    words_ = {};
    has_too_many_words_ = false;
    bool changed_memory = false;
    for (int step = 1; step <= most_steps; ++step) {
        const std::optional<Effects> effects = interpret_instruction(registers_, stack_limit_);
        if (!effects) {
            return Lap::unknown;
        }
        changed_memory = changed_memory || effects->changed_memory;
        if (effects->loaded) {
            note_word(*effects->loaded);
        }
        if (registers_[REG_RIP] == start[REG_RIP] && std::equal(start.begin(), start.end(), registers_)) {
            lap_length_ = step;
            return changed_memory ? Lap::open : Lap::closed;
        }
    }
    return Lap::open;
}

void PlainSpin::note_word(std::uint64_t address) {
    auto* place = std::find_if(words_.begin(), words_.end(),
                               [&](std::uint64_t known) { return known == 0 || known == address; });
    if (place == words_.end()) {
        has_too_many_words_ = true;
    } else {
        *place = static_cast<std::int64_t>(address);
    }
}

}  // namespace hcasim::preload::machine
