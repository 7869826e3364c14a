// The results and flags of x86's integer operations. Sizes are in bytes. The adjust flag is left clear, as
// 64-bit code has no instruction that depends on it.
#pragma once

#include <array>
#include <cstdint>

namespace hcasim::preload::machine {

namespace flag {
inline constexpr std::uint64_t carry = 0x1;
inline constexpr std::uint64_t parity = 0x4;
inline constexpr std::uint64_t adjust = 0x10;
inline constexpr std::uint64_t zero = 0x40;
inline constexpr std::uint64_t sign = 0x80;
inline constexpr std::uint64_t overflow = 0x800;
inline constexpr std::uint64_t arithmetic = carry | parity | adjust | zero | sign | overflow;
}  // namespace flag

// Both are numbered as in the instructions.
enum class AluOperation {
    add,
    bit_or,
    add_with_carry,
    subtract_with_borrow,
    bit_and,
    subtract,
    bit_xor,
    compare
};
enum class Shift { left = 4, right = 5, right_signed = 7 };

struct AluResult {
    std::uint64_t value = 0;
    std::uint64_t flags = 0;
};

constexpr std::uint64_t truncate(std::uint64_t value, unsigned size) {
    return value & ~std::uint64_t{0} >> (64 - 8 * size);
}

constexpr std::int64_t sign_extend(std::uint64_t value, unsigned size) {
    return static_cast<std::int64_t>(value << (64 - 8 * size)) >> (64 - 8 * size);
}

constexpr AluResult result_of(std::uint64_t value, unsigned size, bool carries, bool overflows) {
    value = truncate(value, size);
    return {value, (carries ? flag::carry : 0) | (overflows ? flag::overflow : 0) |
                       (value == 0 ? flag::zero : 0) | (sign_extend(value, size) < 0 ? flag::sign : 0) |
                       (__builtin_parity(value & 0xff) == 0 ? flag::parity : 0)};
}

constexpr AluResult add(std::uint64_t left, std::uint64_t right, bool carry, unsigned size) {
    const std::uint64_t sum = left + right + (carry ? 1 : 0);
    const std::uint64_t carries = (left & right) | ((left | right) & ~sum);
    return result_of(sum, size, sign_extend(carries, size) < 0,
                     sign_extend((left ^ sum) & (right ^ sum), size) < 0);
}

constexpr AluResult subtract(std::uint64_t left, std::uint64_t right, bool borrow, unsigned size) {
    AluResult result = add(left, ~right, !borrow, size);
    result.flags ^= flag::carry;
    return result;
}

constexpr AluResult calculate(AluOperation operation, std::uint64_t left, std::uint64_t right, unsigned size,
                              std::uint64_t flags) {
    const bool carry = (flags & flag::carry) != 0;
    switch (operation) {
        case AluOperation::add:
        case AluOperation::add_with_carry:
            return add(left, right, carry && operation != AluOperation::add, size);
        case AluOperation::bit_or:
            return result_of(left | right, size, false, false);
        case AluOperation::bit_and:
            return result_of(left & right, size, false, false);
        case AluOperation::bit_xor:
            return result_of(left ^ right, size, false, false);
        default:
            return subtract(left, right, carry && operation == AluOperation::subtract_with_borrow, size);
    }
}

// `count` is above 0 and below the width.
constexpr AluResult shift(Shift kind, std::uint64_t value, unsigned count, unsigned size) {
    if (kind == Shift::left) {
        const bool carries = sign_extend(value << (count - 1), size) < 0;
        return result_of(value << count, size, carries, carries != (sign_extend(value << count, size) < 0));
    }
    const bool carries = (value >> (count - 1) & 1) != 0;
    return kind == Shift::right ? result_of(value >> count, size, carries, sign_extend(value, size) < 0)
                                : result_of(sign_extend(value, size) >> count, size, carries, false);
}

// `condition` is the low four bits of a conditional jump, move or set.
constexpr bool holds(unsigned condition, std::uint64_t flags) {
    constexpr std::uint64_t less = 0x1000;
    constexpr std::array<std::uint64_t, 8> tested = {
        flag::overflow, flag::carry,  flag::zero, flag::carry | flag::zero,
        flag::sign,     flag::parity, less,       less | flag::zero};
    const bool is_less = ((flags & flag::sign) != 0) != ((flags & flag::overflow) != 0);
    const bool is_set =
        (((flags & flag::arithmetic) | (is_less ? less : 0)) & tested[condition >> 1 & 7]) != 0;
    return is_set != ((condition & 1) != 0);
}

}  // namespace hcasim::preload::machine
