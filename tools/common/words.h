#pragma once

#include <string>
#include <vector>

namespace hcasim {

// Of a command line, or of a row of a table.
using Words = std::vector<std::string>;

}  // namespace hcasim
