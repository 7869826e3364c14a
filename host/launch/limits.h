// The limits that the host sets on the simulator's own process.
#pragma once

#include <exception>
#include <string>

namespace hcasim::host {

// The failure's message, with the limit that caused it, if one did.
std::string explain_failure(const std::exception& failure);

}  // namespace hcasim::host
