#include "host/preload/x86_64/interpreter.h"

#include <algorithm>
#include <atomic>

#include "host/preload/x86_64/arithmetic.h"
#include "host/preload/x86_64/guarded.h"
#include "host/preload/x86_64/instructions.h"

namespace hcasim::preload::machine {
namespace {

constexpr Operand accumulator{Operand::Kind::in_register, 0};
constexpr std::uint64_t stack_register = 4;

// Under a shadow stack, a return that we carried out would be missing from it.
bool has_shadow_stack() {
    std::uint64_t pointer = 0;
    asm volatile("rdsspq %0" : "+r"(pointer));
    return pointer != 0;
}

// Each member that returns a bool tells whether it went through. Whatever can fail comes before any change.
class Execution {
public:
    Execution(greg_t* registers, std::uint64_t stack_limit)
        : registers_(registers), stack_limit_(stack_limit), code_(registers) {}

    std::optional<Effects> run() {
        if (code_.is_locked || !(code_.is_repeated ? run_hint() : run_opcode())) {
            return std::nullopt;
        }
        registers_[REG_RIP] = static_cast<greg_t>(target_.value_or(code_.end()));
        return effects_;
    }

private:
    bool is_within(unsigned first, unsigned count) const { return code_.opcode - first < count; }
    // The lowest bit of most opcodes chooses between a byte and the full size.
    unsigned size() const { return (code_.opcode & 1) != 0 ? code_.full_size() : 1; }
    std::uint64_t read_constant() { return code_.read_constant(std::min(size(), 4U)); }
    std::uint64_t flags() const { return registers_[REG_EFL]; }

    // pause and endbr64.
    bool run_hint() {
        return (code_.opcode == 0x90 && code_.extension == 0) ||
               (code_.opcode == (two_byte | 0x1e) && code_.read_constant(1) == -6);
    }

    bool run_opcode() {
        if (code_.opcode < 0x40) {
            return (code_.opcode & 7) < 6 && run_arithmetic();
        }
        if (is_within(0x70, 16) || is_within(two_byte | 0x80, 16)) {
            return jump(code_.opcode < two_byte ? 1 : 4, holds(code_.opcode, flags()));
        }
        if (is_within(0xb0, 16)) {
            const unsigned size = code_.opcode < 0xb8 ? 1 : code_.full_size();
            return write(code_.register_in_opcode(), size, code_.read_constant(size));
        }
        if (is_within(0x58, 8)) {
            return pop(code_.register_in_opcode());
        }
        if (is_within(two_byte | 0xc8, 8)) {
            return swap_bytes(code_.register_in_opcode());
        }
        switch (code_.opcode) {
            case 0x90:
                return code_.extension == 0;
            case 0x98:
                return extend(accumulator, accumulator, code_.full_size() / 2, true);
            case 0xa8:
            case 0xa9:
                return test(accumulator, read_constant());
            case 0xc3:
                return return_to_caller();
            case 0xe9:
            case 0xeb:
                return jump(code_.opcode == 0xeb ? 1 : 4, true);
            default:
                return run_with_operand(code_.read_operand());
        }
    }

    bool run_with_operand(const Operand& operand) {
        const Operand other = code_.other_register();
        std::uint64_t value = 0;
        if (is_within(two_byte | 0x40, 16)) {
            return read(operand, code_.full_size(), value) &&
                   write(other, code_.full_size(),
                         holds(code_.opcode, flags()) ? value : value_in(other, code_.full_size()));
        }
        if (is_within(two_byte | 0x90, 16)) {
            return write(operand, 1, holds(code_.opcode, flags()) ? 1 : 0);
        }
        switch (code_.opcode) {
            case 0x63:
                return code_.full_size() == 8 && extend(other, operand, 4, true);
            case 0x80:
            case 0x81:
            case 0x83:
                return operate(static_cast<AluOperation>(code_.variant()), operand,
                               code_.opcode == 0x83 ? code_.read_constant(1) : read_constant());
            case 0x84:
            case 0x85:
                return test(operand, value_in(other, size()));
            case 0x88:
            case 0x89:
                return write(operand, size(), value_in(other, size()));
            case 0x8a:
            case 0x8b:
                return read(operand, size(), value) && write(other, size(), value);
            case 0x8d:
                return operand.kind != Operand::Kind::in_register && !code_.is_thread_local &&
                       write(other, size(), address_of(operand));
            case 0xc1:
            case 0xd1:
                return run_shift(operand, code_.opcode == 0xd1 ? 1 : code_.read_constant(1) & 0xff);
            case 0xc6:
            case 0xc7:
                return code_.variant() == 0 && write(operand, size(), read_constant());
            case 0xf6:
            case 0xf7:
                return code_.variant() == 0 && test(operand, read_constant());
            case 0xfe:
            case 0xff:
                return code_.variant() < 2 && count(operand, code_.variant() == 0 ? 1 : -1);
            case two_byte | 0x1f:
                return code_.variant() == 0;
            case two_byte | 0xae:
                return fence(operand);
            case two_byte | 0xb6:
            case two_byte | 0xb7:
            case two_byte | 0xbe:
            case two_byte | 0xbf:
                return extend(other, operand, 1 + (code_.opcode & 1), (code_.opcode & 8) != 0);
            default:
                return false;
        }
    }

    bool run_arithmetic() {
        const auto operation = static_cast<AluOperation>(code_.opcode >> 3);
        if ((code_.opcode & 4) != 0) {
            return operate(operation, accumulator, read_constant());
        }
        const Operand operand = code_.read_operand();
        if ((code_.opcode & 2) == 0) {
            return operate(operation, operand, value_in(code_.other_register(), size()));
        }
        std::uint64_t value = 0;
        return read(operand, size(), value) && operate(operation, code_.other_register(), value);
    }

    bool operate(AluOperation operation, const Operand& left, std::uint64_t right) {
        std::uint64_t value = 0;
        if (!read(left, size(), value)) {
            return false;
        }
        const AluResult result = calculate(operation, value, right, size(), flags());
        return operation == AluOperation::compare ? set_flags(result) : conclude(left, result);
    }

    bool test(const Operand& left, std::uint64_t right) {
        std::uint64_t value = 0;
        return read(left, size(), value) &&
               set_flags(calculate(AluOperation::bit_and, value, right, size(), 0));
    }

    // inc and dec, which keep the carry.
    bool count(const Operand& operand, int step) {
        std::uint64_t value = 0;
        if (!read(operand, size(), value)) {
            return false;
        }
        const AluResult result =
            calculate(step > 0 ? AluOperation::add : AluOperation::subtract, value, 1, size(), 0);
        return conclude(operand, {result.value, (result.flags & ~flag::carry) | (flags() & flag::carry)});
    }

    bool run_shift(const Operand& operand, unsigned bits) {
        const auto kind = static_cast<Shift>(code_.variant());
        std::uint64_t value = 0;
        return (kind == Shift::left || kind == Shift::right || kind == Shift::right_signed) && bits > 0 &&
               bits < 8 * size() && read(operand, size(), value) &&
               conclude(operand, shift(kind, value, bits, size()));
    }

    bool extend(const Operand& to, const Operand& from, unsigned from_size, bool is_signed) {
        std::uint64_t value = 0;
        return read(from, from_size, value) &&
               write(to, code_.full_size(), is_signed ? sign_extend(value, from_size) : value);
    }

    bool swap_bytes(const Operand& operand) {
        const unsigned size = code_.full_size();
        return size > 2 &&
               write(operand, size, __builtin_bswap64(value_in(operand, size)) >> (64 - 8 * size));
    }

    bool fence(const Operand& operand) const {
        if (code_.is_short || operand.kind != Operand::Kind::in_register || operand.where != 0 ||
            code_.variant() < 5) {
            return false;
        }
        std::atomic_thread_fence(std::memory_order_seq_cst);
        return true;
    }

    // Processors disagree on what the operand-size prefix does to a jump.
    bool jump(unsigned offset_size, bool is_taken) {
        const std::int64_t offset = code_.read_constant(offset_size);
        target_ = code_.end() + (is_taken ? offset : 0);
        return !code_.is_short;
    }

    bool take_from_stack(std::uint64_t& value) {
        if (code_.is_short || !hcasim_guarded_load(registers_[REG_RSP], sizeof value, &value)) {
            return false;
        }
        effects_.loaded = registers_[REG_RSP];
        registers_[REG_RSP] += sizeof value;
        return true;
    }

    bool pop(const Operand& operand) {
        std::uint64_t value = 0;
        return operand.where != stack_register && take_from_stack(value) &&
               write(operand, sizeof value, value);
    }

    bool return_to_caller() { return !has_shadow_stack() && take_from_stack(target_.emplace()); }

    bool conclude(const Operand& operand, const AluResult& result) {
        return write(operand, size(), result.value) && set_flags(result);
    }

    bool set_flags(const AluResult& result) {
        registers_[REG_EFL] = static_cast<greg_t>((flags() & ~flag::arithmetic) | result.flags);
        return true;
    }

    std::uint64_t address_of(const Operand& operand) const {
        return operand.where + (operand.kind == Operand::Kind::after_instruction ? code_.end() : 0) +
               (code_.is_thread_local ? reinterpret_cast<std::uint64_t>(__builtin_thread_pointer()) : 0);
    }

    // Without a REX prefix, byte registers 4 to 7 are the second bytes of the first four.
    bool is_second_byte(const Operand& operand, unsigned size) const {
        return size == 1 && code_.extension == 0 && operand.where >= 4;
    }

    std::uint64_t value_in(const Operand& operand, unsigned size) const {
        return is_second_byte(operand, size) ? registers_[register_index(operand.where - 4)] >> 8 & 0xff
                                             : truncate(registers_[register_index(operand.where)], size);
    }

    bool read(const Operand& operand, unsigned size, std::uint64_t& value) {
        if (operand.kind == Operand::Kind::in_register) {
            value = value_in(operand, size);
            return true;
        }
        effects_.loaded = address_of(operand);
        return hcasim_guarded_load(*effects_.loaded, size, &value);
    }

    bool write(const Operand& operand, unsigned size, std::uint64_t value) {
        value = truncate(value, size);
        if (operand.kind != Operand::Kind::in_register) {
            // A JVM probes its stack by storing far below the pointer, which is where this handler runs.
            constexpr std::uint64_t red_zone = 128;
            constexpr std::uint64_t handler_stack = 64 << 10;
            if (stack_limit_ - red_zone - 1 - address_of(operand) < handler_stack) {
                return false;
            }
            std::uint64_t before = 0;
            const bool is_readable = hcasim_guarded_load(address_of(operand), size, &before);
            effects_.changed_memory = before != value;
            return is_readable && hcasim_guarded_store(address_of(operand), size, value);
        }
        const unsigned offset = is_second_byte(operand, size) ? 8 : 0;
        const int index = register_index(operand.where - offset / 2);
        const std::uint64_t kept = size < 4 ? ~(truncate(~std::uint64_t{0}, size) << offset) : 0;
        value = (registers_[index] & kept) | value << offset;
        if (index == REG_RSP && value < stack_limit_) {
            return false;
        }
        registers_[index] = static_cast<greg_t>(value);
        return true;
    }

    greg_t* registers_;
    std::uint64_t stack_limit_;
    Instruction code_;
    std::optional<std::uint64_t> target_;
    Effects effects_;
};

}  // namespace

std::optional<Effects> interpret_instruction(greg_t* registers, std::uint64_t stack_limit) {
    return Execution(registers, stack_limit).run();
}

}  // namespace hcasim::preload::machine
