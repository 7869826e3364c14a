// What a ConnectX-3 can do, from its firmware's limits and from published `ibv_devinfo -v` output.
#pragma once

#include <cstdint>

#include "hcasim/mlx4/grants.h"

namespace hcasim::mlx4 {

inline constexpr std::uint32_t driver_abi_version = 4;
// Among a context's dev_caps. No real kernel sets it: it lets our provider offer ibv_wr_*.
inline constexpr std::uint32_t extended_post_send_capability = 1U << 31;

namespace limits {
using namespace card::limits;
inline constexpr std::uint32_t max_send_wqe_bytes = 1008;
inline constexpr std::uint32_t max_read_wqe_bytes = 512;
inline constexpr std::uint32_t max_receive_wqe_bytes = 512;
inline constexpr std::uint32_t max_send_stride = 1024;
inline constexpr std::uint32_t max_wqes = 16384;

inline constexpr std::uint32_t max_qp_wr = 16351;
inline constexpr std::uint32_t max_sge = 32;
inline constexpr std::uint32_t max_qp_init_rd_atom = 128;
inline constexpr std::uint32_t max_srq_wr = 16383;
}  // namespace limits

constexpr std::uint32_t most_inline_bytes(bool datagram) {
    std::uint32_t bytes = limits::max_send_stride;
    while (grant_send_queue(datagram, 1, 1, bytes).stride > limits::max_send_stride) {
        --bytes;
    }
    return bytes;
}

inline constexpr FamilyLimits family_limits{limits::max_qp_wr,
                                            limits::max_sge,
                                            most_inline_bytes(false),
                                            most_inline_bytes(true),
                                            limits::max_srq_wr,
                                            limits::max_qp_init_rd_atom,
                                            false};

}  // namespace hcasim::mlx4
