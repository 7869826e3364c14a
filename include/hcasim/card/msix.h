// The MSI-X table and its pending bits, where an mlx4 has them in BAR 0. Unlike the rest of the card, PCI is
// little-endian.
#pragma once

#include <cstdint>

namespace hcasim::card {

struct MsixEntry {
    static constexpr std::uint64_t table_offset = 0x7c000;
    static constexpr std::uint64_t pending_offset = 0x7d000;  // a bit for each vector
    static constexpr std::uint32_t masked_flag = 1;

    std::uint64_t address = 0;
    std::uint32_t data = 0;
    std::uint32_t control = 0;

    static constexpr std::uint64_t offset_of(std::uint32_t vector) {
        return table_offset + std::uint64_t{vector} * sizeof(MsixEntry);
    }
    constexpr bool masked() const { return (control & masked_flag) != 0; }
};
static_assert(sizeof(MsixEntry) == 16);

}  // namespace hcasim::card
