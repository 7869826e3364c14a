#include "host/messages.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <system_error>

namespace hcasim::host {

void say(std::string_view line) {
    std::string text = "hcasim: ";
    for (const char character : line) {
        const auto code = static_cast<unsigned char>(character);
        text += code < 0x20 || code == 0x7f ? fmt::format("\\x{:02x}", code) : std::string(1, character);
    }
    text += '\n';
    std::fputs(text.c_str(), stderr);
}

std::string describe(Time time) {
    double value = to_ns(time);
    for (const char* unit : {"ns", "us", "ms"}) {
        if (value < 999.5) {
            return fmt::format("{:.3g} {}", value, unit);
        }
        value /= 1000;
    }
    return value < 999.5 ? fmt::format("{:.3g} s", value) : fmt::format("{:.0f} s", value);
}

std::string signal_name(int signal) {
    const char* name = sigabbrev_np(signal);
    return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

int checked(long result, const char* what) {
    if (result < 0) {
        throw std::system_error(errno, std::generic_category(), what);
    }
    return static_cast<int>(result);
}

}  // namespace hcasim::host
