// Event queue entries.
#pragma once

#include <array>
#include <cstdint>

#include "hcasim/mlx4/ring.h"

namespace hcasim::mlx4 {

struct Eqe {
    static constexpr std::uint8_t owner_flag = 0x80;
    // Subtypes of port_change.
    static constexpr std::uint8_t port_down = 1;
    static constexpr std::uint8_t port_active = 4;
    // The syndrome of a cq_error.
    static constexpr std::uint8_t cq_overrun = 1;

    std::uint8_t reserved1;
    EventType type;
    std::uint8_t reserved2;
    std::uint8_t subtype;
    Be32 queue_number;  // 23:0 CQN, QPN or SRQN
    Be32 reserved3;
    Be32 port_syndrome;  // 31:28 port, 7:0 syndrome
    std::array<std::uint8_t, 15> reserved4;
    std::uint8_t ownership;

    constexpr bool owner() const { return (ownership & owner_flag) != 0; }
    constexpr std::uint32_t number() const { return queue_number.get() & mask_24_bits; }
    constexpr std::uint32_t port() const { return port_syndrome.get() >> 28; }
};
static_assert(sizeof(Eqe) == 32);

}  // namespace hcasim::mlx4
