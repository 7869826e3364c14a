// Parts of rdma-core's own test suite, which Debian installs compressed among its documents.
#include "test/system/clients/common.h"

namespace hcasim::test {
namespace {

// Returns unittest's report.
std::string run_pyverbs(const Command& options, const Command& arguments) {
    const TemporaryDirectory directory;
    RunOptions place;
    place.directory = directory.path();
    const Outcome unpacked =
        run_program({"sh", "-c", "cp -r /usr/share/doc/rdma-core/tests . && gunzip -r tests"}, place);
    EXPECT_EQ(unpacked.status, 0) << unpacked;
    return run_strictly("run",
                        options + Command{"--", "/usr/bin/python3", "tests/run_tests.py", "-v"} + arguments,
                        place)
        .err;
}

TEST(Pyverbs, PassesEveryRdmaCmTest) {
    const std::string report = run_pyverbs({}, {"test_rdmacm"});
    EXPECT_THAT(report, HasSubstr("Ran 10 tests"));
    EXPECT_THAT(report, Not(HasSubstr("skipped")));
}

TEST(Pyverbs, PassesTheExtendedQpTestsOnRoce) {
    const std::string report = run_pyverbs(
        words_of("--profile cx3-roce --set device.extended_post_send=true"), {"--gid", "1", "test_qpex"});
    // The card has neither atomic writes nor flushes, which newer suites try.
    std::istringstream lines(report);
    int passed = 0;
    for (std::string line; std::getline(lines, line);) {
        passed += line.size() > 6 && line.substr(line.size() - 6) == "... ok" ? 1 : 0;
        if (line.find("... skipped") != std::string::npos) {
            EXPECT_THAT(line, testing::ContainsRegex("atomic_write|rc_flush"));
        }
    }
    EXPECT_GE(passed, 19) << report;
}

}  // namespace
}  // namespace hcasim::test
