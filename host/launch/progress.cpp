#include "host/launch/progress.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "host/messages.h"

namespace hcasim::host {

std::optional<std::string> Progress::line(Clock::time_point now, Time simulated, std::uint64_t sends) {
    constexpr std::chrono::seconds longest_silence{60};
    const auto elapsed = std::chrono::floor<std::chrono::seconds>(now - start_);
    due_ = elapsed + std::min(elapsed, longest_silence);
    if (std::exchange(sends_, sends) == sends) {
        return std::nullopt;
    }
    return fmt::format("after {} s: {} simulated, sends posted: {}", elapsed.count(), describe(simulated),
                       sends);
}

}  // namespace hcasim::host
