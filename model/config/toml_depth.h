// toml++ recurses once for each part of a dotted key, and sets no limit to them.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace hcasim::config {

inline constexpr int deepest_toml = 16;

// The first line, counted from 1, with a key of more parts than that, or with more brackets open.
std::optional<std::size_t> find_too_deep_line(std::string_view toml);

}  // namespace hcasim::config
