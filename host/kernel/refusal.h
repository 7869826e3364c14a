// How a command fails: never without a reason. Whatever it had acquired is released as the stack unwinds.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace hcasim::host {

class Refusal : public std::system_error {
public:
    Refusal(int error, std::string reason)
        : std::system_error(error, std::generic_category()), reason_(std::move(reason)) {}

    int error() const { return code().value(); }
    // Names the field and its limit, or the cause, as a clause without a full stop.
    const std::string& reason() const { return reason_; }

private:
    std::string reason_;
};

template <typename... Values>
[[noreturn]] void refuse(int error, fmt::format_string<Values...> reason, Values&&... values) {
    throw Refusal(error, fmt::format(reason, std::forward<Values>(values)...));
}

// The values are evaluated even if the condition holds.
template <typename... Values>
void require(bool condition, int error, fmt::format_string<Values...> reason, Values&&... values) {
    if (!condition) {
        refuse(error, reason, std::forward<Values>(values)...);
    }
}

[[noreturn]] inline void refuse(int error) {
    throw Refusal(error, "");
}

inline void require(bool condition, int error = EINVAL) {
    if (!condition) {
        refuse(error);
    }
}

}  // namespace hcasim::host
