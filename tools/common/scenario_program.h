// The programs of scenarios/, as hcasim starts them.
#pragma once

#include <string>
#include <string_view>

#include "tools/common/words.h"

namespace hcasim {

// Throws config::Error if it is missing.
std::string scenario_program(std::string_view name);

// For a program that starts itself on other nodes. The names of those nodes are to follow.
Words self_starting_command(std::string_view name);

}  // namespace hcasim
