// Reads quantities as people write them: "250ns", "0.25 µs", "4KiB", "40 Gbit/s".
// Each function throws Error with the cause. Only zero may go without its unit.
#pragma once

#include <cstdint>
#include <string_view>

#include "hcasim/time.h"

namespace hcasim::config {

Time parse_duration(std::string_view text);
double parse_cycles(std::string_view text);
// Sizes are binary however they are spelt: 4K, 4KB and 4KiB are all 4096.
std::int64_t parse_bytes(std::string_view text);
// Decimal, or hexadecimal after 0x.
std::int64_t parse_count(std::string_view text);
// A plain number, or a percentage.
double parse_ratio(std::string_view text);
// In hertz.
double parse_frequency(std::string_view text);
// In bytes a second. Prefixes are decimal unless they have an "i"; "b" is a bit and "B" a byte.
double parse_bandwidth(std::string_view text);
bool parse_flag(std::string_view text);

}  // namespace hcasim::config
