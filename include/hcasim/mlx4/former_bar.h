#pragma once

#include "hcasim/mlx4/doorbell.h"

namespace hcasim::model {

// The former names of the layout of BAR 2, which hcasim/mlx4/doorbell.h holds.
namespace bar {
[[deprecated("use mlx4::uar_page_bytes")]] inline constexpr std::uint64_t page_size = mlx4::uar_page_bytes;
[[deprecated("use mlx4::uar_count")]] inline constexpr std::uint32_t uar_count = mlx4::uar_count;
[[deprecated("use mlx4::first_user_uar")]] inline constexpr std::uint32_t first_user_uar =
    mlx4::first_user_uar;
[[deprecated("use mlx4::bar_bytes")]] inline constexpr std::uint64_t size = mlx4::bar_bytes;

[[deprecated("use mlx4::uar_offset")]] constexpr std::uint64_t uar_page(std::uint32_t uar) {
    return mlx4::uar_offset(uar);
}
[[deprecated("use mlx4::blueflame_offset")]] constexpr std::uint64_t blueflame_page(std::uint32_t uar) {
    return mlx4::blueflame_offset(uar);
}
[[deprecated("use mlx4::EqDoorbell::offset_of")]] constexpr std::uint64_t eq_doorbell(std::uint32_t eqn) {
    return mlx4::EqDoorbell::offset_of(eqn);
}
}  // namespace bar

}  // namespace hcasim::model
