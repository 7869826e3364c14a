// Builds JSON text piece by piece. A trace has millions of events, so no document tree is made for them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace hcasim::trace {

// The length of the well-formed multi-byte character that starts `bytes` (RFC 3629), or 0.
std::size_t utf8_length(std::string_view bytes);

class JsonText {
public:
    // Punctuation and keys, taken as they are.
    JsonText& raw(std::string_view json) {
        text_.append(json);
        return *this;
    }
    // Takes any bytes. Those that are not UTF-8 become U+FFFD, and "<" is escaped so that a page may embed
    // the result.
    JsonText& string(std::string_view bytes);
    JsonText& integer(std::int64_t value);
    // 1500 becomes 1.500.
    JsonText& thousandths(std::int64_t value);
    // A string of two digits a byte.
    JsonText& hex(const std::uint8_t* data, std::size_t size);

    std::string_view view() const { return text_; }
    void clear() { text_.clear(); }

private:
    void append_hex(std::uint8_t byte);

    std::string text_;
};

}  // namespace hcasim::trace
