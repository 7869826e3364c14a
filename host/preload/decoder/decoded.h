// What the copier needs to know of one x86-64 instruction.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "host/protocol/instruction_costs.h"

namespace hcasim::preload {

inline constexpr std::size_t longest_instruction = 15;

// Numbered as instructions encode them. The others have no name here.
enum class Register : std::int8_t { none = -1, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r11 = 11 };

struct MemoryOperand {
    Register base = Register::none;
    Register index = Register::none;
    std::uint8_t scale = 1;
    bool is_relative = false;  // to the end of the instruction
    bool has_short_address = false;
    bool is_thread_local = false;
    bool is_read = false;
    std::uint16_t size = 0;
    std::int64_t displacement = 0;
};

enum class Flow : std::uint8_t {
    onward,
    jump,
    call,
    branch,
    branch_on_rcx,  // loop and jrcxz, which have no long form
    indirect_jump,
    indirect_call,
    return_to_caller,
    transaction,
    trap,
    system_call,
    counter_read,
    counter_and_core_read,
    repeated_string,
    unsupported,
};

struct DecodedInstruction {
    std::uint8_t length = 0;
    Flow flow = Flow::onward;
    protocol::InstructionClass cost = protocol::InstructionClass::plain;

    std::int64_t distance = 0;  // of a direct jump, from the end of the instruction
    std::uint8_t condition = 0;
    Register target = Register::none;  // of an indirect jump; if there is none, the first access loads it
    std::uint16_t popped = 0;          // by a return, besides the address
    std::uint8_t element_size = 0;     // of a repeated string instruction

    // The stack's come last.
    std::array<MemoryOperand, 2> accesses{};
    std::uint8_t access_count = 0;
    bool has_unknown_accesses = false;
    bool stores = false;

    // For an operand that is relative to the instruction: where it is encoded, and a register that the
    // instruction does not use but could take its address from.
    bool is_relative = false;
    std::uint8_t modrm_offset = 0;
    std::uint8_t displacement_offset = 0;
    Register spare = Register::none;

    bool reads_flags = false;
    bool overwrites_flags = false;
    bool uses_vectors = false;  // or any other register that is not a general one
};

// Returns false if the bytes are no whole instruction.
using Decode = bool (*)(const std::uint8_t* bytes, std::size_t size, DecodedInstruction& decoded);

}  // namespace hcasim::preload

extern "C" bool hcasim_decode(const std::uint8_t* bytes, std::size_t size,
                              hcasim::preload::DecodedInstruction& decoded);
