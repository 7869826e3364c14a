#include "tools/common/quoting.h"

#include <fmt/core.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <boost/algorithm/string/replace.hpp>

namespace hcasim {
namespace {

struct Character {
    unsigned code = 0;
    std::size_t length = 0;  // 0 if it is not well formed
};

Character first_character(std::string_view bytes) {
    rapidjson::MemoryStream stream(bytes.data(), bytes.size());
    unsigned code = 0;
    const bool is_well_formed = rapidjson::UTF8<>::Decode(stream, &code);
    return {code, is_well_formed ? stream.Tell() : 0};
}

// XML forbids the last two as well.
bool is_shown(unsigned code) {
    return code >= 0x20 && (code < 0x7f || code >= 0xa0) && code != 0xfffe && code != 0xffff;
}

std::string shell_word(const std::string& word, Unprintable unprintable) {
    using boost::replace_all_copy;
    constexpr const char* harmless =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789%+,-./:=@_";
    // To zsh, a leading = is special.
    if (!word.empty() && word.front() != '=' && word.find_first_not_of(harmless) == std::string::npos) {
        return word;
    }
    if (unprintable == Unprintable::escaped && printable(word) != word) {
        return "$'" + printable(replace_all_copy(replace_all_copy(word, "\\", "\\\\"), "'", "\\'")) + "'";
    }
    return "'" + replace_all_copy(word, "'", "'\\''") + "'";
}

}  // namespace

std::size_t utf8_length(std::string_view bytes) {
    return first_character(bytes).length;
}

std::string printable(std::string_view bytes) {
    std::string text;
    while (!bytes.empty()) {
        const auto [code, length] = first_character(bytes);
        const bool is_kept = length > 0 && is_shown(code);
        text += is_kept ? std::string(bytes.substr(0, length))
                        : fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
        bytes.remove_prefix(is_kept ? length : 1);
    }
    return text;
}

std::string xml_text(std::string_view bytes) {
    std::string text;
    for (const char character : printable(bytes)) {
        const bool is_markup = std::string_view("<>&\"'").find(character) != std::string_view::npos;
        text += is_markup ? fmt::format("&#{};", static_cast<int>(character)) : std::string(1, character);
    }
    return text;
}

std::string shell_line(const Words& words, Unprintable unprintable) {
    std::string line;
    for (const std::string& word : words) {
        line += (line.empty() ? "" : " ") + shell_word(word, unprintable);
    }
    return line;
}

}  // namespace hcasim
