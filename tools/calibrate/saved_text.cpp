#include "tools/calibrate/saved_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <utility>

#include "hcasim/error.h"
#include "model/config/encoding.h"
#include "model/config/input_file.h"
#include "tools/common/quoting.h"

namespace hcasim::calibrate {
namespace {

constexpr std::size_t saved_file_limit_mib = 64;
constexpr std::size_t longest_saved_line = 64 << 10;
constexpr std::size_t most_saved_lines = 1'000'000;

void check_saved_lines(std::string_view text, const std::string& path) {
    const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
    for (std::size_t start = 0, number = 1; start < text.size(); ++number) {
        const std::size_t end = std::min(text.find(line_end, start), text.size());
        if (end - start > longest_saved_line) {
            throw config::Error(
                fmt::format("{}:{}: the line is longer than {} KiB", path, number, longest_saved_line >> 10));
        }
        start = end + 1;
    }
    for (const char end : {'\n', '\r'}) {
        if (static_cast<std::size_t>(std::count(text.begin(), text.end(), end)) > most_saved_lines) {
            throw config::Error(fmt::format("{}: it has more than {} lines", path, most_saved_lines));
        }
    }
}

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
    std::string text = config::to_utf8(
        config::read_input_file(path_of_saved_file(path), "the measurements", saved_file_limit_mib), path);
    check_saved_lines(text, path);
    return text;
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
