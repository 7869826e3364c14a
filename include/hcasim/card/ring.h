// Arithmetic that send queues, CQs and EQs share. Each is a ring whose size is a power of two.
#pragma once

#include <cstdint>

namespace hcasim::card {

// QPNs, CQNs, SRQNs, PSNs and consumer indices all have 24 bits.
inline constexpr std::uint32_t mask_24_bits = 0xffffff;

// Entry `index`, counted from the ring's creation, is valid when its owner bit has this value.
constexpr bool owner_bit(std::uint32_t index, std::uint32_t slots) {
    return (index & slots) != 0;
}

// The least n for which 2^n is at least `value`.
constexpr std::uint32_t ceil_log2(std::uint64_t value) {
    return value <= 1 ? 0 : 64 - static_cast<std::uint32_t>(__builtin_clzll(value - 1));
}

// `value` must not exceed 2^31.
constexpr std::uint32_t ceil_pow2(std::uint32_t value) {
    return 1U << ceil_log2(value);
}

constexpr std::uint32_t ceil_div(std::uint32_t value, std::uint32_t unit) {
    return value / unit + (value % unit != 0 ? 1 : 0);
}

}  // namespace hcasim::card
