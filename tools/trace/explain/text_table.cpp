#include "tools/trace/explain/text_table.h"

#include <algorithm>

namespace hcasim::trace {

std::string text_table(const std::vector<TextRow>& rows, std::string_view alignments) {
    std::vector<std::size_t> widths(alignments.size());
    for (const TextRow& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            widths[column] = std::max(widths[column], row[column].size());
        }
    }
    std::string text;
    for (const TextRow& row : rows) {
        std::string line;
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::string padding(widths[column] - row[column].size(), ' ');
            line += "  ";
            line += alignments[column] == '<' ? row[column] + padding : padding + row[column];
        }
        text += line.erase(line.find_last_not_of(' ') + 1) + '\n';
    }
    return text;
}

}  // namespace hcasim::trace
