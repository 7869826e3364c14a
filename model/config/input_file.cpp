#include "model/config/input_file.h"

#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "hcasim/error.h"
#include "model/config/text.h"

namespace hcasim::config {

std::string read_input_file(const std::string& path, const std::string& kind, std::size_t limit_mib) {
    const std::size_t limit = limit_mib << 20;
    std::error_code has_no_size;
    bool is_too_large = std::filesystem::file_size(path, has_no_size) >= limit && !has_no_size;

    std::ifstream file(path, std::ios::binary);
    std::string bytes;
    std::array<char, 1 << 16> block{};
    while (file && !is_too_large) {
        file.read(block.data(), block.size());
        bytes.append(block.data(), static_cast<std::size_t>(file.gcount()));
        is_too_large = bytes.size() >= limit;
    }
    if (is_too_large || !file.eof()) {
        const std::string cause = is_too_large
                                      ? "at " + std::to_string(limit_mib) + " MiB or more, it is too large"
                                      : std::generic_category().message(errno);
        constexpr std::size_t longest_shown_path = 300;
        throw Error("cannot read " + kind + " " + excerpt(path, longest_shown_path) + ": " + cause);
    }
    return bytes;
}

}  // namespace hcasim::config
