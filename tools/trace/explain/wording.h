// Quantities and users' text, as people read them.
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

// Control characters and bytes that are not UTF-8 become \xNN, so that a terminal shows them.
std::string printable(std::string_view bytes);
// Printable, and quoted as a shell would need it.
std::string shell_line(const std::vector<std::string>& words);

}  // namespace hcasim::trace
