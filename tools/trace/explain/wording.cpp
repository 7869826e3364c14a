#include "tools/trace/explain/wording.h"

#include <fmt/core.h>

#include <cmath>

namespace hcasim::trace {
namespace {

constexpr double rounds_to_thousand = 999.5;

}  // namespace

std::string rounded(Time time) {
    double value = to_ns(time);
    for (const char* unit : {"ns", "us", "ms"}) {
        if (std::abs(value) < rounds_to_thousand) {
            return fmt::format("{:.3g} {}", value, unit);
        }
        value /= 1000;
    }
    return value < rounds_to_thousand ? fmt::format("{:.3g} s", value) : fmt::format("{:.0f} s", value);
}

std::string exact_ns(Time time) {
    const std::int64_t size = std::abs(time.count());
    return fmt::format("{}{}.{:03}", time < Time{} ? "-" : "", size / 1000, size % 1000);
}

std::string with_prefix(double value, std::string_view unit) {
    for (const char* prefix : {"", "k", "M", "G"}) {
        if (value < rounds_to_thousand) {
            return fmt::format("{:.3g} {}{}", value, prefix, unit);
        }
        value /= 1000;
    }
    return fmt::format("{:.3g} T{}", value, unit);
}

std::string percent(double share) {
    return fmt::format("{:.0f}%", 100 * share);
}

std::string counted(std::int64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string listed(const std::vector<std::string>& items) {
    std::string text;
    for (std::size_t index = 0; index < items.size(); ++index) {
        const char* const separator = index + 1 == items.size() ? " and " : ", ";
        text += (index == 0 ? "" : separator) + items[index];
    }
    return text;
}

}  // namespace hcasim::trace
