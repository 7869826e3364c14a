// The lines of parameters/*.def as data, so that a parameter can be found and set by its key.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "hcasim/parameters.h"

namespace hcasim::config {

using Names = std::vector<std::string>;

// Named as the types in config::kind are.
enum class Kind { Duration, Cycles, Bytes, Count, Ratio, Frequency, Bandwidth, Flag, Choice, Text };

enum class Origin { specification, fitted, assumed };

using Field = std::variant<Time*, double*, std::int64_t*, bool*, std::string*>;

struct Declaration {
    std::string_view group;
    std::string_view name;
    Kind kind;
    std::string_view fallback;
    std::string_view range;
    Origin origin;
    std::string_view meaning;
    Field (*field)(Parameters&);

    std::string key() const { return std::string(group) + "." + std::string(name); }
};

// In the order of declaration, so each group's parameters are together.
const std::vector<Declaration>& declarations();

// Throws Error, naming the nearest key.
const Declaration& find_declaration(std::string_view key);

// Throws Error if `text` is not of the parameter's kind, or is out of its range.
void assign(Parameters& parameters, const Declaration& declaration, std::string_view text);

std::string_view name_of(Kind kind);
std::string_view name_of(Origin origin);
Origin parse_origin(std::string_view text);

}  // namespace hcasim::config
