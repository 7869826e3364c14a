// Reads the examples in a page of the manual.
#pragma once

#include <fstream>
#include <string>
#include <vector>

namespace hcasim::test {

// The text of each fenced block of that language.
inline std::vector<std::string> fenced_blocks(const std::string& path, const std::string& language) {
    std::vector<std::string> blocks;
    std::ifstream page(path);
    bool inside = false;
    for (std::string line; std::getline(page, line);) {
        if (line.rfind("```", 0) == 0) {
            inside = line == "```" + language;
            blocks.resize(blocks.size() + (inside ? 1 : 0));
        } else if (inside) {
            blocks.back() += line + "\n";
        }
    }
    return blocks;
}

}  // namespace hcasim::test
