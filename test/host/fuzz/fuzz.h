// Seeded fuzzers. A round makes a valid input, spoils it, and checks what must hold for any input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "hcasim/dice.h"

namespace hcasim::fuzz {

using Bytes = std::vector<std::uint8_t>;
// Counts how rounds ended. A fuzzer that never reaches one of its outcomes fails, as it would prove little.
using Outcomes = std::map<std::string, std::uint64_t>;

#define FUZZ_CHECK(condition) hcasim::fuzz::check(condition, #condition)
void check(bool holds, const char* text);

// Changes a few bits, bytes or words, favouring the values at which checks go wrong.
void spoil(Dice& dice, std::uint8_t* bytes, std::size_t size);
// A well-formed send WQE, with owner bit 0, whose buffers start at `address`.
Bytes plausible_wqe(Dice& dice, bool datagram, std::uint64_t address, std::uint32_t key);

void fuzz_wqe(Dice& dice, Outcomes& outcomes);
void fuzz_mlx5_wqe(Dice& dice, Outcomes& outcomes);
void fuzz_packet(Dice& dice, Outcomes& outcomes);
void fuzz_commands(Dice& dice, Outcomes& outcomes);

}  // namespace hcasim::fuzz
