#include "tools/trace/json_text.h"

#include <endian.h>

#include <algorithm>
#include <array>

#include "tools/common/quoting.h"

namespace hcasim::trace {
namespace {

constexpr std::uint64_t eight_digit_limit = 100'000'000;
constexpr std::size_t longest_number = 32;

// The eight digits of `value`, one in each byte and the first in the lowest. Numbers are half of a trace, and
// this splits them by three multiplications, in lanes of 32, 16 and then 8 bits.
inline std::uint64_t spread_digits(std::uint64_t value) {
    const std::uint64_t fours = value / 10'000 | value % 10'000 << 32;
    const std::uint64_t hundreds = fours * 10'486 >> 20 & 0x0000007f0000007fU;
    const std::uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    const std::uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000fU;
    return tens | (twos - 10 * tens) << 8;
}

// Stores eight bytes, of which the last `count` digits come first.
char* put_digits(char* place, std::uint64_t digits, int count) {
    const std::uint64_t text = htole64((digits | 0x3030303030303030U) >> 8 * (8 - count));
    std::memcpy(place, &text, sizeof text);
    return place + count;
}

inline char* put_leading_digits(char* place, std::uint64_t value) {
    const std::uint64_t digits = spread_digits(value);
    return put_digits(place, digits, digits == 0 ? 1 : 8 - __builtin_ctzll(digits) / 8);
}

char* put_number(char* place, std::uint64_t value) {
    if (value < eight_digit_limit) {
        return put_leading_digits(place, value);
    }
    const std::uint64_t upper = value / eight_digit_limit;
    place = upper < eight_digit_limit ? put_leading_digits(place, upper)
                                      : put_digits(put_leading_digits(place, upper / eight_digit_limit),
                                                   spread_digits(upper % eight_digit_limit), 8);
    return put_digits(place, spread_digits(value % eight_digit_limit), 8);
}

// Most of a stage's name, which is then copied at once.
constexpr auto is_plain = [](char byte) { return byte >= '_' && byte <= 'z'; };

// Returns the size of `value`.
std::uint64_t put_sign(char*& place, std::int64_t value) {
    if (value >= 0) {
        return static_cast<std::uint64_t>(value);
    }
    *place++ = '-';
    return -static_cast<std::uint64_t>(value);
}

}  // namespace

JsonText& JsonText::string(std::string_view bytes) {
    raw("\"");
    const auto* plain_end = std::find_if_not(bytes.begin(), bytes.end(), is_plain);
    raw(bytes.substr(0, plain_end - bytes.begin()));
    bytes.remove_prefix(plain_end - bytes.begin());
    while (!bytes.empty()) {
        const auto byte = static_cast<std::uint8_t>(bytes[0]);
        std::size_t taken = 1;
        if (byte == '"' || byte == '\\') {
            raw("\\").raw(bytes.substr(0, 1));
        } else if (byte < 0x20 || byte == 0x7f || byte == '<') {
            raw("\\u00").append_hex(&byte, 1);
        } else if (byte < 0x80) {
            raw({bytes.data(), 1});
        } else if (const std::size_t length = utf8_length(bytes)) {
            raw(bytes.substr(0, length));
            taken = length;
        } else {
            raw("\\ufffd");
        }
        bytes.remove_prefix(taken);
    }
    return raw("\"");
}

JsonText& JsonText::integer(std::int64_t value) {
    char* place = room_for(longest_number);
    const std::uint64_t size = put_sign(place, value);
    size_ = put_number(place, size) - room_.data();
    return *this;
}

JsonText& JsonText::thousandths(std::int64_t value) {
    char* place = room_for(longest_number);
    const std::uint64_t size = put_sign(place, value);
    place = put_number(place, size / 1000);
    *place++ = '.';
    size_ = put_digits(place, spread_digits(size % 1000), 3) - room_.data();
    return *this;
}

JsonText& JsonText::hex(const std::uint8_t* data, std::size_t size) {
    raw("\"").append_hex(data, size);
    return raw("\"");
}

void JsonText::grow(std::size_t size) {
    room_.resize(2 * (size_ + size + 1));
}

void JsonText::append_hex(const std::uint8_t* data, std::size_t size) {
    constexpr std::string_view digits = "0123456789abcdef";
    char* place = room_for(2 * size);
    for (std::size_t i = 0; i < size; ++i) {
        *place++ = digits[data[i] >> 4];
        *place++ = digits[data[i] & 0xfU];
    }
    size_ += 2 * size;
}

}  // namespace hcasim::trace
