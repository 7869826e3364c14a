#pragma once

#include <string>

#include "hcasim/error.h"

namespace hcasim::config {

// The message with which `attempt` is refused.
template <typename Attempt>
std::string refusal(const Attempt& attempt) {
    try {
        attempt();
    } catch (const Error& error) {
        return error.what();
    }
    return "accepted";
}

}  // namespace hcasim::config
