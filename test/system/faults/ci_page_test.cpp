// Runs the examples of docs/ci.md as they stand.
#include <fstream>

#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

std::vector<std::string> shell_blocks(const std::string& path) {
    std::vector<std::string> blocks;
    std::ifstream page(path);
    bool inside = false;
    for (std::string line; std::getline(page, line);) {
        if (line.rfind("```", 0) == 0) {
            inside = line == "```sh";
            blocks.resize(blocks.size() + (inside ? 1 : 0));
        } else if (inside) {
            blocks.back() += line + "\n";
        }
    }
    return blocks;
}

TEST(CiPage, EveryExampleSucceeds) {
    const std::vector<std::string> blocks = shell_blocks(SOURCE_DIR "/docs/ci.md");
    ASSERT_GE(blocks.size(), 6U);
    for (const std::string& block : blocks) {
        const TemporaryDirectory directory;
        RunOptions options;
        options.directory = directory.path();
        const Outcome outcome = run_program({"sh", "-ec", block}, options);
        EXPECT_EQ(outcome.status, 0) << block << outcome;
    }
}

}  // namespace
}  // namespace hcasim::test
