// How a command fails. Whatever it had acquired is released as the stack unwinds.
#pragma once

#include <cerrno>
#include <system_error>

namespace hcasim::host {

[[noreturn]] inline void refuse(int error) {
    throw std::system_error(error, std::generic_category());
}

inline void require(bool condition, int error = EINVAL) {
    if (!condition) {
        refuse(error);
    }
}

}  // namespace hcasim::host
