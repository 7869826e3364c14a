// The name by which `hcasim node` finds a fabric that `hcasim up` keeps.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <string>

#include "tools/cli/arguments.h"

namespace hcasim::cli {

// From the option, or else from HCASIM_FABRIC. Empty if neither gives one.
inline std::string chosen_fabric_name(const Arguments& arguments, const std::string& option) {
    constexpr std::size_t longest = 64;
    const char* variable = std::getenv("HCASIM_FABRIC");
    std::string name = arguments.value(option).value_or(variable != nullptr ? variable : "");
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
    };
    if (name.size() > longest || !std::all_of(name.begin(), name.end(), is_plain)) {
        throw config::Error("'" + name +
                            "' cannot name a fabric: use at most 64 letters, digits, '-', '_' or '.'");
    }
    return name;
}

}  // namespace hcasim::cli
