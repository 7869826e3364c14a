// How a command fails: never without a reason. Whatever it had acquired is released as the stack unwinds.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string>

namespace hcasim::host {

// Its message names the field and its limit, or the cause, as a clause without a full stop.
class Refusal : public std::runtime_error {
public:
    Refusal(int error, const std::string& reason) : std::runtime_error(reason), error_(error) {}

    int error() const { return error_; }

private:
    int error_;
};

// A refusal whose reason has gone ahead, as an incident with a diagnosis of its own.
struct DiagnosedRefusal {
    int error;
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

}  // namespace hcasim::host
