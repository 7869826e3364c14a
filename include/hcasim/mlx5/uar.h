// An mlx5's UAR page, which holds both its doorbells and its BlueFlame registers.
#pragma once

#include <cstdint>

#include "hcasim/card/limits.h"
#include "hcasim/mlx5/wqe.h"

namespace hcasim::mlx5 {

inline constexpr std::uint64_t bar_bytes = std::uint64_t{card::uar_page_bytes} * card::uar_count;

// Each half of a register takes a whole WQE, or its first 8 bytes as a doorbell.
inline constexpr std::uint32_t first_register_offset = 0x800;
inline constexpr std::uint32_t registers_per_page = 2;
inline constexpr std::uint32_t send_doorbell_bytes = 8;

struct CqArming {
    static constexpr std::uint32_t offset = 0x20;
    static constexpr std::uint32_t solicited_flag = 1U << 24;

    Be32 command_index;  // 29:28 sequence number, 24 only solicited, 23:0 consumer index
    Be32 cqn;
};
static_assert(sizeof(CqArming) == 8);

struct EqUpdate {
    static constexpr std::uint32_t arming_offset = 0x40;
    static constexpr std::uint32_t plain_offset = 0x48;

    Be32 eqn_index;  // 31:24 EQN, 23:0 consumer index
};
static_assert(sizeof(EqUpdate) == 4);

}  // namespace hcasim::mlx5
