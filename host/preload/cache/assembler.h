// Writes the few x86-64 instructions that the copier adds. Only those that say so change the flags.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "host/preload/cache/thread_words.h"
#include "host/preload/decoder/decoded.h"

namespace hcasim::preload {

using CodePointer = std::uint8_t*;

inline std::uint64_t address_of(const void* pointer) {
    return reinterpret_cast<std::uint64_t>(pointer);
}

constexpr bool fits_32_bits(std::int64_t value) {
    return value == static_cast<std::int32_t>(value);
}

constexpr MemoryOperand memory_at(Register base, std::int64_t displacement = 0) {
    MemoryOperand operand;
    operand.base = base;
    operand.displacement = displacement;
    return operand;
}

// One of the calling thread's words, which the code will find in whichever thread runs it.
inline MemoryOperand own_word(const void* word) {
    MemoryOperand operand = memory_at(Register::none, thread_offset(word));
    operand.is_thread_local = true;
    return operand;
}

// Aims a jump, or any other instruction that ends with a distance of 32 bits. `end` is where it ends.
inline void aim(CodePointer end, const void* target) {
    const auto distance = static_cast<std::int32_t>(address_of(target) - address_of(end));
    __builtin_memcpy(end - sizeof distance, &distance, sizeof distance);
}

class Assembler {
public:
    static constexpr std::uint8_t if_not_negative = 0x9;

    Assembler() = default;
    explicit Assembler(CodePointer start) : cursor_(start) {}

    CodePointer here() const { return cursor_; }

    void bytes(std::initializer_list<std::uint8_t> bytes) { copy(bytes.begin(), bytes.size()); }
    void copy(const std::uint8_t* bytes, std::size_t size) {
        for (std::size_t i = 0; i < size; ++i) {
            // Byte by byte, as a string instruction takes longer to start than these few take.
            *static_cast<volatile std::uint8_t*>(cursor_++) = bytes[i];
        }
    }
    template <class Value>
    void value(Value value) {
        __builtin_memcpy(cursor_, &value, sizeof value);
        cursor_ += sizeof value;
    }

    void load(Register to, const MemoryOperand& from) { with_memory({0x8b}, to, from); }
    void load_32_bits(Register to, const MemoryOperand& from) { with_memory({0x8b}, to, from, false); }
    void load_byte(Register to, const MemoryOperand& from) { with_memory({0x0f, 0xb6}, to, from, false); }
    void store(const MemoryOperand& to, Register from) { with_memory({0x89}, from, to); }
    void load_address(Register to, MemoryOperand of, bool is_wide = true) {
        of.is_thread_local = false;
        with_memory({0x8d}, to, of, is_wide);
    }
    void set(Register to, std::uint64_t constant) {
        bytes({static_cast<std::uint8_t>(0x48 | high(to)), static_cast<std::uint8_t>(0xb8 | low(to))});
        value(constant);
    }
    void set(const MemoryOperand& to, std::int32_t constant) {
        with_memory({0xc7}, Register::rax, to);
        value(constant);
    }
    void move(Register to, Register from) { load_address(to, memory_at(from)); }

    // These two change the flags.
    void add(const MemoryOperand& to, Register from) { with_memory({0x01}, from, to); }
    void add(const MemoryOperand& to, std::int32_t constant) {
        with_memory({0x81}, Register::rax, to);
        value(constant);
    }

    // Each returns the instruction's end, for aim().
    CodePointer jump(const void* target = nullptr) { return with_distance({0xe9}, target); }
    CodePointer jump_if(std::uint8_t condition) {
        return with_distance({0x0f, static_cast<std::uint8_t>(0x80 | condition)}, nullptr);
    }
    CodePointer push_constant_at(const void* place) { return with_distance({0xff, 0x35}, place); }
    CodePointer load_near_address_into_rcx(const void* place) {
        return with_distance({0x48, 0x8d, 0x0d}, place);
    }

    void jump_through(const MemoryOperand& pointer) { with_memory({0xff}, Register::rsp, pointer, false); }
    // The target is at most 128 bytes away.
    void jump_if_rcx_is_zero(const std::uint8_t* target) {
        bytes({0xe3, static_cast<std::uint8_t>(target - (cursor_ + 2))});
    }
    // Returns the end of the jump, for aim().
    CodePointer jump_unless_rcx_is_zero() {
        constexpr int both_lengths = 7;
        jump_if_rcx_is_zero(cursor_ + both_lengths);
        return jump();
    }

private:
    static int low(Register name) { return static_cast<int>(name) & 7; }
    static int high(Register name) { return name == Register::none ? 0 : static_cast<int>(name) >> 3; }

    CodePointer with_distance(std::initializer_list<std::uint8_t> opcode, const void* target) {
        bytes(opcode);
        value(std::int32_t{0});
        if (target != nullptr) {
            aim(cursor_, target);
        }
        return cursor_;
    }

    // Always with a scaling byte and 32 bits of displacement, a form that can name every operand.
    void with_memory(std::initializer_list<std::uint8_t> opcode, Register other, const MemoryOperand& memory,
                     bool is_wide = true) {
        if (memory.is_thread_local) {
            bytes({0x64});
        }
        if (memory.has_short_address) {
            bytes({0x67});
        }
        value<std::uint8_t>(0x40 | (is_wide ? 8 : 0) | high(other) << 2 | high(memory.index) << 1 |
                            high(memory.base));
        bytes(opcode);
        const bool has_base = memory.base != Register::none;
        value<std::uint8_t>((has_base ? 0x84 : 0x04) | low(other) << 3);
        value<std::uint8_t>(__builtin_ctz(memory.scale) << 6 |
                            (memory.index == Register::none ? 4 : low(memory.index)) << 3 |
                            (has_base ? low(memory.base) : 5));
        value(static_cast<std::int32_t>(memory.displacement));
    }

    CodePointer cursor_ = nullptr;
};

}  // namespace hcasim::preload
