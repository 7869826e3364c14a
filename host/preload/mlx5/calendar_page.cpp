#include "host/preload/calendar_page.h"

#include <rdma/mlx5-abi.h>

#include <chrono>

#include "host/preload/process.h"
#include "host/preload/thread.h"

namespace hcasim::preload {

void refresh_calendar_page(std::uint8_t* page) {
    if (page == nullptr) {
        return;
    }
    constexpr std::uint64_t second = 1'000'000'000;
    constexpr std::uint32_t shift = 22;
    const std::int64_t seconds = now() / std::chrono::seconds(1);
    const std::uint64_t start = (settings().calendar_start + seconds) * second;
    const auto hertz = static_cast<std::uint64_t>(settings().adapter_hz);
    auto& info = *reinterpret_cast<mlx5_ib_clock_info*>(page);
    if (info.nsec != start) {
        info.sign += 2;  // so that a reader that was interrupted starts again
        info.nsec = start;
        info.cycles = seconds * hertz;
        info.mult = static_cast<std::uint32_t>(((second << shift) + hertz / 2) / hertz);
        info.shift = shift;
        info.mask = INT64_MAX;
        info.overflow_period = second;
    }
}

}  // namespace hcasim::preload
