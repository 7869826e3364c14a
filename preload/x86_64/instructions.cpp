#include "preload/x86_64/instructions.h"

#include <array>

namespace hcasim::preload::machine {
namespace {

using OperandKind = MemoryOperand::Kind;

constexpr unsigned two_byte = 0x0f00;

// Up to the end of the opcode.
struct Instruction {
    explicit Instruction(const ucontext_t& context)
        : registers(context.uc_mcontext.gregs),
          rest(reinterpret_cast<const std::uint8_t*>(registers[REG_RIP])) {
        for (; *rest == 0xf0 || *rest == 0x66 || *rest == 0xf3; ++rest) {
            is_locked = is_locked || *rest == 0xf0;
        }
        extension = (*rest & 0xf0) == 0x40 ? *rest++ : 0;
        opcode = *rest++;
        opcode = opcode == 0x0f ? two_byte | *rest++ : opcode;
    }

    // `extension_bit` is the bit of the REX prefix that extends the three bits of `field`.
    std::uint64_t value_of(unsigned field, unsigned extension_bit) const {
        constexpr std::array by_encoding = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                            REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                            REG_R12, REG_R13, REG_R14, REG_R15};
        return registers[by_encoding[(field & 7) + ((extension & extension_bit) != 0 ? 8 : 0)]];
    }

    const greg_t* registers;
    const std::uint8_t* rest;
    bool is_locked = false;
    unsigned extension = 0;
    unsigned opcode = 0;
};

constexpr bool is_within(unsigned opcode, unsigned first, unsigned last) {
    return opcode >= first && opcode <= last;
}

// Jumps, nop and pause, lea, and arithmetic on the accumulator and a constant.
bool reads_no_memory(unsigned opcode) {
    return is_within(opcode, 0x70, 0x7f) || is_within(opcode, two_byte | 0x80, two_byte | 0x8f) ||
           opcode == 0xe9 || opcode == 0xeb || opcode == 0x90 || opcode == (two_byte | 0x1f) ||
           opcode == 0x8d || opcode == 0x98 || is_within(opcode, 0xa8, 0xa9) ||
           is_within(opcode, 0xb0, 0xbf) || (opcode < 0x40 && (opcode & 6) == 4);
}

// Arithmetic, test, mov, movzx, movsx and setcc.
bool has_operand_byte(unsigned opcode) {
    return (opcode < 0x40 && (opcode & 4) == 0) || opcode == 0x63 || is_within(opcode, 0x80, 0x8b) ||
           is_within(opcode, 0xf6, 0xf7) || (opcode & ~9U) == (two_byte | 0xb6) ||
           is_within(opcode, two_byte | 0x90, two_byte | 0x9f);
}

MemoryOperand decode_operand(const Instruction& instruction) {
    const std::uint8_t* code = instruction.rest;
    const unsigned mode = *code >> 6;
    unsigned base = *code++ & 7;
    if (mode == 3) {
        return {};
    }
    MemoryOperand operand{mode == 0 && base == 5 ? OperandKind::after_next_instruction
                                                 : OperandKind::absolute};
    if (base == 4) {
        const unsigned index = *code >> 3 & 7;
        if (index != 4 || (instruction.extension & 2) != 0) {
            operand.address = instruction.value_of(index, 2) << (*code >> 6);
        }
        base = *code++ & 7;
    }
    const bool has_base = mode != 0 || base != 5;
    operand.address += has_base ? instruction.value_of(base, 1) : 0;
    if (mode == 1) {
        operand.address += static_cast<std::int8_t>(*code);
    } else if (mode == 2 || !has_base) {
        std::int32_t displacement = 0;
        __builtin_memcpy(&displacement, code, sizeof displacement);
        operand.address += displacement;
    }
    return operand;
}

}  // namespace

int likeness_to_locking(const ucontext_t& context) {
    const Instruction instruction(context);
    if (instruction.is_locked) {
        return (instruction.opcode & ~1U) == (two_byte | 0xb0) ? 3 : 2;
    }
    const bool is_exchange = (instruction.opcode & ~1U) == 0x86;
    return is_exchange && (instruction.value_of(*instruction.rest >> 3, 4) & 0xff) != 0 ? 1 : 0;
}

MemoryOperand memory_operand_of(const ucontext_t& context) {
    const Instruction instruction(context);
    if (reads_no_memory(instruction.opcode)) {
        return {};
    }
    return has_operand_byte(instruction.opcode) ? decode_operand(instruction)
                                                : MemoryOperand{OperandKind::unknown};
}

}  // namespace hcasim::preload::machine
