#pragma once

#include <string_view>

namespace hcasim::protocol {

// Takes one of Settings::redirected: a whole path, or a prefix and then '*'.
constexpr bool matches(std::string_view path, std::string_view pattern) {
    const std::string_view stem(pattern.data(), pattern.size() - 1);
    return pattern.back() == '*'
               ? path.size() >= stem.size() && std::string_view(path.data(), stem.size()) == stem
               : path == pattern;
}

}  // namespace hcasim::protocol
