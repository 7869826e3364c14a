// Runs the examples of docs/ci.md as they stand.
#include "test/support/manual.h"
#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

TEST(CiPage, EveryExampleSucceeds) {
    const std::vector<std::string> blocks = fenced_blocks(SOURCE_DIR "/docs/ci.md", "sh");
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
