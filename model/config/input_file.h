#pragma once

#include <cstddef>
#include <string>

namespace hcasim::config {

// The bytes of a file or a pipe, which must be fewer than `limit_mib`. Throws Error, which says what `kind`
// of file it is, such as "the profile".
std::string read_input_file(const std::string& path, const std::string& kind, std::size_t limit_mib);

}  // namespace hcasim::config
