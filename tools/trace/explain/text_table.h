// Columns of text for a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hcasim::trace {

using TextRow = std::vector<std::string>;

// `alignments` has '<' or '>' for each column.
std::string text_table(const std::vector<TextRow>& rows, std::string_view alignments);

}  // namespace hcasim::trace
