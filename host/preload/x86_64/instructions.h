// Reads the instruction at which a thread stands.
#pragma once

#include <ucontext.h>

#include <array>
#include <cstdint>

namespace hcasim::preload::machine {

// Added to the second byte of an opcode that starts with 0x0f.
inline constexpr unsigned two_byte = 0x0f00;

// The register that an instruction calls by a number from 0 to 15, as an index into the context's.
constexpr int register_index(unsigned number) {
    constexpr std::array<int, 16> by_number = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                               REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                               REG_R12, REG_R13, REG_R14, REG_R15};
    return by_number[number];
}

// A register, or a place in memory.
struct Operand {
    enum class Kind : std::uint8_t { in_register, in_memory, after_instruction };

    Kind kind = Kind::in_register;
    std::uint64_t where = 0;  // the register's number, an address, or an offset from the instruction's end
};

// It is read up to the end of its opcode, and then piece by piece. One that cannot be read has no known
// opcode.
class Instruction {
public:
    explicit Instruction(const greg_t* registers);

    unsigned opcode = 0;
    unsigned extension = 0;  // the REX prefix
    bool is_locked = false;
    bool is_repeated = false;
    bool is_short = false;  // it has the operand-size prefix
    bool is_thread_local = false;

    // In bytes, unless the opcode says one.
    unsigned full_size() const { return (extension & 8) != 0 ? 8 : is_short ? 2 : 4; }
    Operand register_in_opcode() const { return {{}, (opcode & 7) | (extension & 1) << 3}; }

    // Reads the ModRM byte and what belongs to it. Its middle field is then one of the next two.
    Operand read_operand();
    Operand other_register() const { return {{}, variant_ | (extension & 4) << 1}; }
    unsigned variant() const { return variant_; }

    // Extends its sign.
    std::int64_t read_constant(unsigned size);

    // Where the next instruction starts, once all of this one has been read.
    std::uint64_t end() const { return registers_[REG_RIP] + length_; }

private:
    unsigned next_byte() { return bytes_[length_++]; }

    const greg_t* registers_;
    // Three prefixes at most keep any instruction that we read within these.
    alignas(8) std::array<std::uint8_t, 16> bytes_{};
    unsigned length_ = 0;
    unsigned variant_ = 0;
};

// How likely it is to take a lock: 4 for a compare-and-swap, 3 for another locked operation, 2 for an
// exchange that stores non-zero, and 1 for one that stores zero, as pthread_spin_trylock does in glibc 2.41.
int likeness_to_locking(const ucontext_t& context);

}  // namespace hcasim::preload::machine
