#include "trace/json_text.h"

#include <array>
#include <charconv>
#include <cstdlib>

namespace hcasim::trace {

std::size_t utf8_length(std::string_view bytes) {
    constexpr std::array<std::uint32_t, 5> smallest_of_length = {0, 0, 0x80, 0x800, 0x10000};
    const auto lead = static_cast<std::uint8_t>(bytes[0]);
    std::size_t length = 0;
    while ((lead & (0x80U >> length)) != 0) {
        ++length;
    }
    if (length < 2 || length > 4 || length > bytes.size()) {
        return 0;
    }
    std::uint32_t code = lead & (0x7fU >> length);
    for (const char next : bytes.substr(1, length - 1)) {
        if ((static_cast<std::uint8_t>(next) & 0xc0U) != 0x80) {
            return 0;
        }
        code = code << 6 | (static_cast<std::uint8_t>(next) & 0x3fU);
    }
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= smallest_of_length.at(length) && code <= 0x10ffff && !surrogate ? length : 0;
}

JsonText& JsonText::string(std::string_view bytes) {
    text_ += '"';
    while (!bytes.empty()) {
        const auto byte = static_cast<std::uint8_t>(bytes[0]);
        std::size_t taken = 1;
        if (byte == '"' || byte == '\\') {
            text_ += {'\\', bytes[0]};
        } else if (byte < 0x20 || byte == 0x7f || byte == '<') {
            text_ += "\\u00";
            append_hex(byte);
        } else if (byte < 0x80) {
            text_ += bytes[0];
        } else if (const std::size_t length = utf8_length(bytes)) {
            text_ += bytes.substr(0, length);
            taken = length;
        } else {
            text_ += "\\ufffd";
        }
        bytes.remove_prefix(taken);
    }
    text_ += '"';
    return *this;
}

JsonText& JsonText::integer(std::int64_t value) {
    std::array<char, 20> digits{};
    const char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
    return raw({digits.data(), static_cast<std::size_t>(end - digits.data())});
}

JsonText& JsonText::thousandths(std::int64_t value) {
    const std::int64_t size = std::abs(value);
    const auto digit = [&](std::int64_t place) { return static_cast<char>('0' + size / place % 10); };
    if (value < 0) {
        text_ += '-';
    }
    integer(size / 1000);
    text_ += {'.', digit(100), digit(10), digit(1)};
    return *this;
}

JsonText& JsonText::hex(const std::uint8_t* data, std::size_t size) {
    text_ += '"';
    for (std::size_t i = 0; i < size; ++i) {
        append_hex(data[i]);
    }
    text_ += '"';
    return *this;
}

void JsonText::append_hex(std::uint8_t byte) {
    constexpr std::string_view digits = "0123456789abcdef";
    text_ += digits[byte >> 4];
    text_ += digits[byte & 0xfU];
}

}  // namespace hcasim::trace
