// Text as terminals, editors and mail leave it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hcasim::calibrate {

inline std::string path_of_saved_file(const std::string& name) {
    return name == "-" ? "/dev/stdin" : name;
}

// Returns UTF-8. Throws config::Error.
std::string read_saved_file(const std::string& path);

// The lines of a text, without BOMs, line ends and colour codes. Each kind of blank
// becomes a space, but for the tab.
std::vector<std::string> clean_lines(std::string_view text);

}  // namespace hcasim::calibrate
