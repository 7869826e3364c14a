// Builds JSON text piece by piece. A trace has millions of events, so no document tree is made for them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace hcasim::trace {

class JsonText {
public:
    // Punctuation and keys, taken as they are.
    JsonText& raw(std::string_view json) {
        std::memcpy(room_for(json.size()), json.data(), json.size());
        size_ += json.size();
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

    std::string_view view() const { return {room_.data(), size_}; }
    void clear() { size_ = 0; }

private:
    // Inline, unlike std::string's append, so that a literal becomes a few stores.
    char* room_for(std::size_t size) {
        if (room_.size() - size_ <= size) {
            grow(size);
        }
        return room_.data() + size_;
    }
    void grow(std::size_t size);
    void append_hex(const std::uint8_t* data, std::size_t size);

    std::vector<char> room_;
    std::size_t size_ = 0;
};

}  // namespace hcasim::trace
