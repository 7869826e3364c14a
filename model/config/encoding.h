#pragma once

#include <string>
#include <string_view>

namespace hcasim::config {

// The text of a saved file in UTF-8, without its BOM. PowerShell and Notepad also save UTF-16. Throws Error,
// naming `path`, if that is damaged.
std::string to_utf8(std::string_view bytes, const std::string& path);

}  // namespace hcasim::config
