// Quantities, as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "hcasim/time.h"

namespace hcasim::trace {

// Such as "1.25 us".
std::string rounded(Time time);
// In nanoseconds with three decimals, so that columns add up.
std::string exact_ns(Time time);
// Such as "3.81 GB/s": `value` with a decimal prefix before `unit`.
std::string with_prefix(double value, std::string_view unit);
std::string percent(double share);
// Such as "1 request" and "2 requests".
std::string counted(std::int64_t count, std::string_view noun);
// "a", "a and b", "a, b and c".
std::string listed(const std::vector<std::string>& items);

}  // namespace hcasim::trace
