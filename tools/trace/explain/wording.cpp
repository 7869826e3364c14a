#include "tools/trace/explain/wording.h"

#include <fmt/core.h>

#include <cmath>

#include "tools/trace/json_text.h"

namespace hcasim::trace {
namespace {

constexpr double rounds_to_thousand = 999.5;

std::string shell_word(const std::string& word) {
    constexpr std::string_view plain =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) {
        return word;
    }
    std::string quoted = "'";
    for (const char character : printable(word)) {
        quoted += character == '\'' ? "'\\''" : std::string(1, character);
    }
    return quoted + "'";
}

}  // namespace

std::string rounded(Time time) {
    double value = to_ns(time);
    for (const char* unit : {"ns", "us", "ms"}) {
        if (std::abs(value) < rounds_to_thousand) {
            return fmt::format("{:.3g} {}", value, unit);
        }
        value /= 1000;
    }
    return value < rounds_to_thousand ? fmt::format("{:.3g} s", value) : fmt::format("{:.0f} s", value);
}

std::string exact_ns(Time time) {
    return std::string(JsonText().thousandths(time.count()).view());
}

std::string with_prefix(double value, std::string_view unit) {
    for (const char* prefix : {"", "k", "M", "G"}) {
        if (value < rounds_to_thousand) {
            return fmt::format("{:.3g} {}{}", value, prefix, unit);
        }
        value /= 1000;
    }
    return fmt::format("{:.3g} T{}", value, unit);
}

std::string percent(double share) {
    return fmt::format("{:.0f}%", 100 * share);
}

std::string counted(std::int64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string listed(const std::vector<std::string>& items) {
    std::string text;
    for (std::size_t index = 0; index < items.size(); ++index) {
        const char* const separator = index + 1 == items.size() ? " and " : ", ";
        text += (index == 0 ? "" : separator) + items[index];
    }
    return text;
}

std::string printable(std::string_view bytes) {
    std::string text;
    while (!bytes.empty()) {
        const auto byte = static_cast<std::uint8_t>(bytes[0]);
        const std::size_t length = byte < 0x80 ? 1 : utf8_length(bytes);
        const bool is_c1_control = length == 2 && byte == 0xc2 && static_cast<std::uint8_t>(bytes[1]) < 0xa0;
        const bool is_shown = length > 0 && byte >= 0x20 && byte != 0x7f && !is_c1_control;
        text += is_shown ? std::string(bytes.substr(0, length)) : fmt::format("\\x{:02x}", byte);
        bytes.remove_prefix(is_shown ? length : 1);
    }
    return text;
}

std::string shell_line(const std::vector<std::string>& words) {
    std::string line;
    for (const std::string& word : words) {
        line += (line.empty() ? "" : " ") + shell_word(word);
    }
    return line;
}

}  // namespace hcasim::trace
