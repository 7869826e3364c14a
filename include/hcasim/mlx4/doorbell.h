// How software tells the adapter of new work: stores to BAR 2, and doorbell records in host memory.
#pragma once

#include <cstdint>

#include "hcasim/mlx4/ring.h"

namespace hcasim::mlx4 {

// BAR 2 holds the UAR pages, and above them a BlueFlame page for each. The first pages hold the doorbells of
// the EQs, four each.
inline constexpr std::uint64_t bar_bytes = std::uint64_t{uar_page_bytes} * 2 * uar_count;

constexpr std::uint64_t blueflame_offset(std::uint32_t uar) {
    return uar_offset(uar_count + uar);
}

// Where a driver maps its own pages from the device file.
inline constexpr std::uint32_t uar_page_offset = 0;
inline constexpr std::uint32_t blueflame_page_offset = uar_page_bytes;
inline constexpr std::uint32_t clock_page_offset = 3 * uar_page_bytes;

inline constexpr std::uint32_t blueflame_registers_per_page = 8;

// It carries no index: the owner bits tell the adapter where to stop.
struct SendDoorbell {
    static constexpr std::uint32_t offset = 0x14;  // in a UAR page

    Be32 word;

    static constexpr SendDoorbell of(std::uint32_t qpn) { return {Be32(qpn << 8)}; }
    constexpr std::uint32_t qpn() const { return word.get() >> 8; }
};
static_assert(sizeof(SendDoorbell) == 4);

// The sequence number has two bits, starts at 1, and advances with each event that software takes.
constexpr Be32 arm_word(std::uint32_t sequence, ArmCommand command, std::uint32_t low_24_bits) {
    return Be32((sequence & 3) << 28 | static_cast<std::uint32_t>(command) << 24 |
                (low_24_bits & mask_24_bits));
}

struct CqDoorbell {
    static constexpr std::uint32_t offset = 0x20;  // in a UAR page

    Be32 command_cqn;
    Be32 index;

    static constexpr CqDoorbell of(std::uint32_t cqn, std::uint32_t sequence, ArmCommand command,
                                   std::uint32_t consumer_index) {
        return {arm_word(sequence, command, cqn), Be32(consumer_index & mask_24_bits)};
    }
    constexpr std::uint32_t cqn() const { return command_cqn.get() & mask_24_bits; }
    constexpr std::uint32_t sequence() const { return command_cqn.get() >> 28 & 3; }
    constexpr ArmCommand command() const { return static_cast<ArmCommand>(command_cqn.get() >> 24 & 3); }
    constexpr std::uint32_t consumer_index() const { return index.get() & mask_24_bits; }
};
static_assert(sizeof(CqDoorbell) == 8);

struct EqDoorbell {
    static constexpr std::uint32_t first_offset = 0x800;  // in a UAR page
    static constexpr std::uint32_t spacing = 8;
    static constexpr std::uint32_t per_page = 4;
    static constexpr std::uint32_t arm_flag = 1U << 31;

    Be32 word;

    // In BAR 2.
    static constexpr std::uint64_t offset_of(std::uint32_t eqn) {
        return uar_offset(eqn / per_page) + first_offset + std::uint64_t{spacing} * (eqn % per_page);
    }
    static constexpr EqDoorbell of(std::uint32_t consumer_index, bool arm) {
        return {Be32((consumer_index & mask_24_bits) | (arm ? arm_flag : 0))};
    }
    constexpr bool arms() const { return (word.get() & arm_flag) != 0; }
    constexpr std::uint32_t consumer_index() const { return word.get() & mask_24_bits; }
};
static_assert(sizeof(EqDoorbell) == 4);

}  // namespace hcasim::mlx4
