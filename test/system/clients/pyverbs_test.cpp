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
    const Outcome outcome = run_hcasim(
        Command{"run"} + options + Command{"--", "/usr/bin/python3", "tests/run_tests.py", "-v"} + arguments,
        place);
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome.err;
}

TEST(Pyverbs, PassesEveryRdmaCmTest) {
    const std::string report = run_pyverbs({"--strict"}, {"test_rdmacm"});
    EXPECT_THAT(report, Not(HasSubstr("hcasim: [")));
    EXPECT_THAT(report, HasSubstr("Ran 10 tests"));
    EXPECT_THAT(report, Not(HasSubstr("skipped")));
}

// They make mistakes on purpose, so --strict would fail them.
TEST(Pyverbs, PassesTheExtendedQpTestsOnRoce) {
    const std::string report = run_pyverbs(
        words_of("--profile cx3-roce --set device.extended_post_send=true"), {"--gid", "1", "test_qpex"});
    // The card has neither atomic writes nor flushes, which newer suites try.
    std::istringstream lines(report);
    for (std::string line; std::getline(lines, line);) {
        if (line.find("... skipped") != std::string::npos) {
            EXPECT_THAT(line, testing::ContainsRegex("atomic_write|rc_flush"));
        }
    }
    EXPECT_GE(number_after(report, "\nRan "), 20);
}

}  // namespace
}  // namespace hcasim::test
