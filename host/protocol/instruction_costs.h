// What a program's own instructions cost, where they are counted.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace hcasim::protocol {

enum class InstructionClass : std::uint8_t { plain, multiply, divide, branch, pause, fence, locked, count };

// In femtoseconds, as an instruction takes a fraction of a cycle, and a byte far less.
struct InstructionCosts {
    std::array<std::int64_t, static_cast<std::size_t>(InstructionClass::count)> by_class{};
    std::int64_t byte = 0;         // that is copied, filled, compared or searched
    std::int64_t string_call = 0;  // of memcpy and its kin, apart from the bytes
    std::int64_t text_call = 0;    // of printf and its kin

    constexpr std::int64_t of(InstructionClass kind) const {
        return by_class[static_cast<std::size_t>(kind)];
    }
};

inline constexpr std::int64_t femtoseconds_in_picosecond = 1000;

}  // namespace hcasim::protocol
