#include "model/config/toml_depth.h"

#include <algorithm>

namespace hcasim::config {
namespace {

// Returns the position of the last character of the string that opens at `start`.
std::size_t end_of_toml_string(std::string_view toml, std::size_t start) {
    const char mark = toml[start];
    const auto marks_from = [&](std::size_t at) {
        return std::min(toml.find_first_not_of(mark, at), toml.size()) - at;
    };
    const bool is_multiline = toml.substr(start, 3) == (mark == '"' ? R"(""")" : "'''");
    for (std::size_t at = start + (is_multiline ? 3 : 1); at < toml.size(); ++at) {
        if (toml[at] == '\\' && mark == '"') {
            ++at;
        } else if (!is_multiline && (toml[at] == mark || toml[at] == '\n')) {
            return at;
        } else if (is_multiline && marks_from(at) >= 3) {
            return at + marks_from(at) - 1;
        }
    }
    return toml.size();
}

}  // namespace

std::optional<std::size_t> find_too_deep_line(std::string_view toml) {
    int parts = 1;
    int brackets = 0;
    for (std::size_t at = 0; at < toml.size(); ++at) {
        const char character = toml[at];
        if (character == '"' || character == '\'') {
            at = end_of_toml_string(toml, at);
        } else if (character == '#') {
            at = std::min(toml.find('\n', at), toml.size()) - 1;
        } else if (character == '.') {
            ++parts;
        } else if (character == '\n' || character == '=' || character == ',') {
            parts = 1;
        } else if (character == '[' || character == '{') {
            ++brackets;
        } else if (character == ']' || character == '}') {
            --brackets;
        }
        if (parts > deepest_toml || brackets > deepest_toml) {
            return 1 + std::count(toml.begin(), toml.begin() + at, '\n');
        }
    }
    return std::nullopt;
}

}  // namespace hcasim::config
