#include "host/preload/x86_64/instructions.h"

#include "host/preload/x86_64/arithmetic.h"
#include "host/preload/x86_64/guarded.h"

namespace hcasim::preload::machine {
namespace {

constexpr unsigned most_prefixes = 3;
constexpr unsigned undefined_opcode = two_byte | 0x0b;

bool is_prefix(unsigned byte) {
    // The last two name segments, which mean nothing here, and serve as padding.
    return byte == 0xf0 || byte == 0xf3 || byte == 0x66 || byte == 0x64 || byte == 0x2e || byte == 0x3e;
}

}  // namespace

Instruction::Instruction(const greg_t* registers) : opcode(undefined_opcode), registers_(registers) {
    for (std::size_t offset = 0; offset < bytes_.size(); offset += sizeof(std::uint64_t)) {
        std::uint64_t word = 0;
        if (!hcasim_guarded_load(registers[REG_RIP] + offset, sizeof word, &word)) {
            return;
        }
        __builtin_memcpy(&bytes_[offset], &word, sizeof word);
    }
    opcode = next_byte();
    for (; is_prefix(opcode) && length_ <= most_prefixes; opcode = next_byte()) {
        is_locked = is_locked || opcode == 0xf0;
        is_repeated = is_repeated || opcode == 0xf3;
        is_short = is_short || opcode == 0x66;
        is_thread_local = is_thread_local || opcode == 0x64;
    }
    if ((opcode & 0xf0) == 0x40) {
        extension = opcode;
        opcode = next_byte();
    }
    opcode = opcode == 0x0f ? two_byte | next_byte() : opcode;
}

Operand Instruction::read_operand() {
    const unsigned form = next_byte();
    const unsigned mode = form >> 6;
    unsigned base = form & 7;
    variant_ = form >> 3 & 7;
    if (mode == 3) {
        return {Operand::Kind::in_register, base | (extension & 1) << 3};
    }
    Operand operand{mode == 0 && base == 5 ? Operand::Kind::after_instruction : Operand::Kind::in_memory};
    if (base == 4) {
        const unsigned scaling = next_byte();
        if (const unsigned index = (scaling >> 3 & 7) | (extension & 2) << 2; index != 4) {
            operand.where = static_cast<std::uint64_t>(registers_[register_index(index)]) << (scaling >> 6);
        }
        base = scaling & 7;
    }
    if (mode == 0 && base == 5) {
        operand.where += read_constant(4);
        return operand;
    }
    operand.where += registers_[register_index(base | (extension & 1) << 3)];
    operand.where += mode == 0 ? 0 : read_constant(mode == 1 ? 1 : 4);
    return operand;
}

std::int64_t Instruction::read_constant(unsigned size) {
    std::uint64_t value = 0;
    for (unsigned byte = 0; byte < size; ++byte) {
        value |= std::uint64_t{next_byte()} << 8 * byte;
    }
    return sign_extend(value, size);
}

int likeness_to_locking(const ucontext_t& context) {
    const greg_t* registers = context.uc_mcontext.gregs;
    Instruction instruction(registers);
    if (instruction.is_locked) {
        return (instruction.opcode & ~1U) == (two_byte | 0xb0) ? 4 : 3;
    }
    if ((instruction.opcode & ~1U) != 0x86) {
        return 0;
    }
    instruction.read_operand();
    return (registers[register_index(instruction.other_register().where)] & 0xff) != 0 ? 2 : 1;
}

}  // namespace hcasim::preload::machine
