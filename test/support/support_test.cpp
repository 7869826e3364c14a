#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>

#include "test/support/perftest.h"
#include "test/support/process.h"

namespace hcasim::test {
namespace {

TEST(TestProcess, KeepsBothStreamsAndTheStatus) {
    const TemporaryDirectory directory;
    RunOptions options;
    options.environment = {"WORD=set"};
    options.directory = directory.path();
    options.input = "typed";
    const Outcome outcome = run_program({"sh", "-c", "cat; echo $WORD >&2; touch made; exit 3"}, options);
    EXPECT_EQ(outcome.out, "typed");
    EXPECT_EQ(outcome.err, "set\n");
    EXPECT_EQ(outcome.status, 3);
    EXPECT_FALSE(outcome.timed_out);
    EXPECT_THAT(directory.entries(), testing::ElementsAre("made"));
}

TEST(TestProcess, EndsAHang) {
    RunOptions options;
    options.time_limit = std::chrono::milliseconds(20);
    const Outcome outcome = run_program({"sleep", "1000"}, options);
    EXPECT_TRUE(outcome.timed_out);
    EXPECT_EQ(outcome.status, 128 + SIGKILL);
}

TEST(TestProcess, CanBeInterruptedOnceItHasSpoken) {
    Process process({"sh", "-c", "echo ready; exec sleep 1000"});
    ASSERT_TRUE(process.wait_for_output("ready"));
    process.signal_group(SIGTERM);
    EXPECT_FALSE(process.wait_for_output("never said"));
    EXPECT_EQ(process.wait().status, 128 + SIGTERM);
}

TEST(PerftestOutput, NamesTheColumnsOfEachTable) {
    const std::string output =
        " Mtu             : 2048[B]\n"
        " #bytes #iterations    t_min[usec]  t_typical[usec]   99% percentile[usec] \n"
        "Conflicting CPU frequency values detected: 1200 != 2400\n"
        " 2       1000          1.01           1.02     \t\t1.03 \n"
        "-------------------------\n"
        " #bytes     #iterations    BW peak[MB/sec]    BW average[MB/sec]   MsgRate[Mpps]\n"
        " 65536      5000             3700.50            3699.25\t\t   0.059\n";
    const std::vector<PerftestRow> expected = {
        {{"bytes", 2}, {"iterations", 1000}, {"t_min", 1.01}, {"t_typical", 1.02}, {"99% percentile", 1.03}},
        {{"bytes", 65536},
         {"iterations", 5000},
         {"BW peak", 3700.5},
         {"BW average", 3699.25},
         {"MsgRate", 0.059}}};
    EXPECT_EQ(perftest_rows(output), expected);
    EXPECT_THROW(perftest_row(output), std::runtime_error);
}

}  // namespace
}  // namespace hcasim::test
