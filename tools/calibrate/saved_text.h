// Text as terminals, editors and mail leave it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hcasim::calibrate {

// Returns UTF-8. "-" is the standard input. Throws config::Error.
std::string read_saved_file(const std::string& path);

// The lines of a text, without BOMs, line ends and colour codes. Each kind of blank
// becomes a space, but for the tab.
std::vector<std::string> clean_lines(std::string_view text);

}  // namespace hcasim::calibrate
