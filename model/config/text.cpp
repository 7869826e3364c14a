#include "model/config/text.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

namespace hcasim::config {
namespace {

constexpr std::array<std::string_view, 7> blanks = {" ", "\t", "\r", "\n", "\u00a0", "\u2009", "\u202f"};

// Longer names are no typing mistakes, and would only make the comparison slow.
constexpr std::size_t longest_compared_name = 128;

// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::vector<std::size_t>> cost(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
    for (std::size_t i = 0; i <= from.size(); ++i) {
        for (std::size_t j = 0; j <= to.size(); ++j) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            const std::size_t replacement = from[i - 1] == to[j - 1] ? 0 : 1;
            cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + replacement});
            if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
                cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
            }
        }
    }
    return cost[from.size()][to.size()];
}

// A name that lacks its group, or stops short, is one mistake away from the whole.
std::size_t mistakes(std::string_view name, std::string_view candidate) {
    const std::size_t edits = edit_distance(name, candidate);
    const std::size_t without_group = edit_distance(name, candidate.substr(candidate.find('.') + 1)) + 1;
    const bool is_start = candidate.substr(0, name.size()) == name;
    return std::min({edits, without_group, is_start ? 1 : edits});
}

}  // namespace

std::string_view trim(std::string_view text) {
    for (std::size_t before = std::string_view::npos; before != text.size();) {
        before = text.size();
        for (const std::string_view blank : blanks) {
            if (text.substr(0, blank.size()) == blank) {
                text.remove_prefix(blank.size());
            }
            if (text.size() >= blank.size() && text.substr(text.size() - blank.size()) == blank) {
                text.remove_suffix(blank.size());
            }
        }
    }
    return text;
}

std::string lowercase(std::string_view text) {
    std::string result(text);
    std::transform(result.begin(), result.end(), result.begin(),
                   [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
    return result;
}

Names split(std::string_view text, char separator) {
    Names parts;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find(separator), text.size());
        parts.emplace_back(text.substr(0, end));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return parts;
}

std::string join(const Names& names, std::string_view separator) {
    std::string result;
    std::string_view before;
    for (const std::string& name : names) {
        result.append(std::exchange(before, separator)).append(name);
    }
    return result;
}

std::string excerpt(std::string_view text, std::size_t most_bytes) {
    std::size_t size = std::min({text.size(), most_bytes, text.find_first_of("\r\n")});
    const auto continues_character = [](char byte) { return (byte & 0xc0) == 0x80; };
    while (size > 0 && size < text.size() && continues_character(text[size])) {
        --size;
    }
    std::string shown(text.substr(0, size));
    std::replace_if(
        shown.begin(), shown.end(), [](unsigned char byte) { return std::iscntrl(byte) != 0; }, '?');
    return size < text.size() ? shown + "..." : shown;
}

std::string quote(std::string_view text) {
    return "'" + excerpt(text) + "'";
}

std::string nearest(std::string_view name, const Names& candidates) {
    const std::string wanted = lowercase(name.substr(0, longest_compared_name));
    const auto rank = [&](const std::string& candidate) {
        const std::string offered = lowercase(candidate);
        return std::pair{mistakes(wanted, offered), edit_distance(wanted, offered)};
    };
    return *std::min_element(candidates.begin(), candidates.end(),
                             [&](const std::string& a, const std::string& b) { return rank(a) < rank(b); });
}

std::string unknown_name(std::string_view what, std::string_view name, const Names& candidates) {
    std::string message = "unknown " + std::string(what) + " " + quote(name);
    if (!candidates.empty()) {
        message += "; did you mean '" + nearest(name, candidates) + "'?";
    }
    return message;
}

}  // namespace hcasim::config
