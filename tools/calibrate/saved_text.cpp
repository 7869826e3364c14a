#include "tools/calibrate/saved_text.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "hcasim/error.h"
#include "model/config/encoding.h"
#include "tools/common/quoting.h"

namespace hcasim::calibrate {
namespace {

constexpr std::size_t largest_saved_file = 64 << 20;

// What stands for the start of `text`, and how many bytes that takes.
std::pair<std::string_view, std::size_t> next_piece(std::string_view text) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 11> replacements = {{
        {"\r\r\n", "\n"},
        {"\r\n", "\n"},
        {"\r", "\n"},
        {"\ufeff", ""},
        {"\u200b", ""},
        {"\u00a0", " "},
        {"\u202f", " "},
        {"\u00b5", "u"},
        {"\u03bc", "u"},
        // As Windows programs paste them. No UTF-8 character starts with either byte.
        {"\xa0", " "},
        {"\xb5", "u"},
    }};
    for (const auto& [from, to] : replacements) {
        if (boost::starts_with(text, from)) {
            return {to, from.size()};
        }
    }
    if (boost::starts_with(text, "\x1b[")) {
        return {"", std::min(text.find_first_not_of("0123456789;?", 2), text.size() - 1) + 1};
    }
    const std::size_t length = std::max<std::size_t>(utf8_length(text), 1);
    return {text.substr(0, length), length};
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
    return config::to_utf8(text, path);
}

std::vector<std::string> clean_lines(std::string_view text) {
    std::vector<std::string> lines(1);
    while (!text.empty()) {
        const auto [piece, length] = next_piece(text);
        if (piece == "\n") {
            lines.emplace_back();
        } else {
            lines.back() += piece;
        }
        text.remove_prefix(length);
    }
    return lines;
}

}  // namespace hcasim::calibrate
