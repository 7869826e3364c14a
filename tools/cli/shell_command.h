// A command that the user gave as one word for the shell, with placeholders in it.
#pragma once

#include <string>

#include "host/launch/run.h"

namespace hcasim::cli {

// Each node has an address of its own, so a fixed port is always free. This one is perftest's.
inline constexpr int offered_port = 18515;

inline bool takes_offered_port(const std::string& server) {
    return server.find("{port}") != std::string::npos;
}

// Fills in {server} and {port}.
host::Command shell_command(std::string script, const std::string& address, int port);

}  // namespace hcasim::cli
