#include "tools/calibrate/saved_text.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "hcasim/error.h"

namespace hcasim::calibrate {
namespace {

constexpr std::size_t largest_saved_file = 64 << 20;

// PowerShell's > writes UTF-16. Of what lies beyond ASCII, only blanks and the micro sign matter here.
std::string from_utf16(std::string_view text, bool little_endian) {
    std::string narrow;
    for (std::size_t at = 2; at + 1 < text.size(); at += 2) {
        const unsigned code = static_cast<unsigned char>(text[at + (little_endian ? 0 : 1)]) |
                              static_cast<unsigned char>(text[at + (little_endian ? 1 : 0)]) << 8;
        if (code < 0x80) {
            narrow += static_cast<char>(code);
        } else {
            narrow += code == 0xb5 || code == 0x3bc ? 'u' : ' ';
        }
    }
    return narrow;
}

// What stands for the start of `text`, and how many bytes that takes.
std::pair<std::string_view, std::size_t> next_piece(std::string_view text) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 9> replacements = {{
        {"\r\r\n", "\n"},
        {"\r\n", "\n"},
        {"\r", "\n"},
        {"\ufeff", ""},
        {"\u200b", ""},
        {"\u00a0", " "},
        {"\u202f", " "},
        {"\u00b5", "u"},
        {"\u03bc", "u"},
    }};
    for (const auto& [from, to] : replacements) {
        if (boost::starts_with(text, from)) {
            return {to, from.size()};
        }
    }
    if (boost::starts_with(text, "\x1b[")) {
        return {"", std::min(text.find_first_not_of("0123456789;?", 2), text.size() - 1) + 1};
    }
    return {text.substr(0, 1), 1};
}

}  // namespace

std::string read_saved_file(const std::string& path) {
    std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
    std::string text;
    std::array<char, 1 << 16> block{};
    while (file && text.size() <= largest_saved_file) {
        file.read(block.data(), block.size());
        text.append(block.data(), static_cast<std::size_t>(file.gcount()));
    }
    if (text.size() > largest_saved_file) {
        throw config::Error(path + ": at more than 64 MiB, it is too large to be perftest's output");
    }
    if (!file.eof()) {
        throw config::Error("cannot read " + path + ": " + std::generic_category().message(errno));
    }
    return text;
}

std::vector<std::string> clean_lines(std::string_view text) {
    std::string narrow;
    if (boost::starts_with(text, "\xff\xfe") || boost::starts_with(text, "\xfe\xff")) {
        narrow = from_utf16(text, text.front() == '\xff');
        text = narrow;
    }
    std::vector<std::string> lines(1);
    while (!text.empty()) {
        const auto [piece, length] = next_piece(text);
        std::string& line = lines.back();
        const bool follows_ascii = line.empty() || static_cast<unsigned char>(line.back()) < 0x80;
        if (piece == "\n") {
            lines.emplace_back();
        } else if (follows_ascii && (piece == "\xa0" || piece == "\xb5")) {
            line += piece == "\xa0" ? ' ' : 'u';  // Latin-1, as UTF-8 cannot start with these
        } else {
            line += piece;
        }
        text.remove_prefix(length);
    }
    return lines;
}

}  // namespace hcasim::calibrate
