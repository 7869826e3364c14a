// The preload's own code, which is never copied.
#pragma once

#include <cstdint>

namespace hcasim::preload {

bool starts_own_function(std::uint64_t address);

// If the function only serves programs whose system calls are not trapped: the one that it replaces, else 0.
std::uint64_t function_behind(std::uint64_t address);

}  // namespace hcasim::preload
