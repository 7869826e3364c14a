// Strings without the heap, for code that runs in signal handlers and before the C library has started.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace hcasim::preload {

constexpr bool starts_with(std::string_view text, std::string_view prefix) {
    return text.size() >= prefix.size() && std::string_view(text.data(), prefix.size()) == prefix;
}

constexpr bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

// Reads the number that follows any blanks at the start of `text`.
constexpr long leading_number(std::string_view text) {
    long number = 0;
    for (const char character : text) {
        if (character >= '0' && character <= '9' && number < 100'000'000) {
            number = number * 10 + (character - '0');
        } else if (character != ' ' && character != '\t') {
            break;
        }
    }
    return number;
}

template <std::size_t capacity>
class FixedText {
public:
    FixedText& operator<<(std::string_view part) {
        for (const char character : part) {
            if (size_ + 1 == capacity) {
                overflowed_ = true;
                break;
            }
            characters_[size_++] = character;
        }
        return *this;
    }

    const char* c_str() const { return characters_.data(); }
    std::string_view view() const { return {characters_.data(), size_}; }
    bool overflowed() const { return overflowed_; }

private:
    std::array<char, capacity> characters_{};
    std::size_t size_ = 0;
    bool overflowed_ = false;
};

// The value in an entry such as "NAME=value", or null if the entry has another name.
inline const char* value_in(const char* entry, std::string_view name) {
    return starts_with(entry, name) && entry[name.size()] == '=' ? entry + name.size() + 1 : nullptr;
}

inline const char* find_variable(char* const* environment, std::string_view name) {
    for (; environment != nullptr && *environment != nullptr; ++environment) {
        if (const char* value = value_in(*environment, name)) {
            return value;
        }
    }
    return nullptr;
}

}  // namespace hcasim::preload
