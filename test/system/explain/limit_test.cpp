#include "test/system/explain/common.h"

namespace hcasim::test {
namespace {

class Limit : public Outputs {
protected:
    // `raised` relieves the resource that should be named, and `other` one that should not.
    void expect_limit(const std::string& setup, const std::string& command, const std::string& resource,
                      const std::string& raised, const std::string& other) const {
        const auto rate = [](const Json& stats) { return stats["requests_per_second"].GetDouble(); };
        const Json before = stats_of(setup, command);
        ASSERT_TRUE(before["limit"].IsObject());
        EXPECT_EQ(before["limit"]["resource"].GetString(), resource);
        EXPECT_GT(rate(stats_of(setup + " --set " + raised, command)), 1.15 * rate(before));
        EXPECT_LT(rate(stats_of(setup + " --set " + other, command)), 1.05 * rate(before));
    }
};

TEST_F(Limit, OfSmallWritesIsTheProcessingUnit) {
    // With its own instructions counted, perftest cannot post as fast as the adapter takes requests.
    expect_limit("--set host.compute=free", "ib_write_bw -s 8 -n 1000", "processing_unit", "hca.clock=900MHz",
                 "link.rate=fdr");
}

TEST_F(Limit, OfLargeWritesIsTheLink) {
    expect_limit("", "ib_write_bw -s 65536 -n 50", "link", "link.rate=fdr", "hca.clock=900MHz");
}

TEST_F(Limit, OfANarrowSlotIsPcie) {
    expect_limit("--set pcie.lanes=2", "ib_write_bw -s 65536 -n 50", "pcie_up", "pcie.lanes=4",
                 "link.rate=fdr");
}

TEST_F(Limit, OfASlowDriverIsTheCore) {
    expect_limit("--set driver.lock=400ns", "ib_write_bw -s 8 -n 500", "cpu", "driver.lock=200ns",
                 "hca.clock=900MHz");
}

TEST_F(Limit, OfSmallReadsIsTheirWindow) {
    expect_limit("--set hca.read_window=3", "ib_read_bw -s 8 -n 500", "read_window", "hca.read_window=6",
                 "link.rate=fdr");
}

TEST_F(Limit, OfAShallowQueueIsTheProgram) {
    EXPECT_STREQ(stats_of("", "ib_write_bw -s 8 -n 300 -t 4 -Q 1")["limit"]["resource"].GetString(),
                 "program");
}

TEST_F(Limit, IsNotNamedForAPingPong) {
    EXPECT_TRUE(stats_of("", "ib_send_lat -s 2 -n 20")["limit"].IsNull());
    // Connecting keeps a core busy for longer than all the requests take.
    EXPECT_TRUE(stats_of("", "ib_send_lat -s 2 -n 10 -R")["limit"].IsNull());
}

TEST_F(Limit, StandsInTheComparisonOfTwoStreams) {
    hcasim("pair --set host.compute=free --trace small.json -- ib_write_bw -s 8 -n 500");
    const double printed =
        perftest_row(hcasim("pair --trace large.json -- ib_write_bw -s 32768 -n 50")).at("MsgRate");
    EXPECT_THAT(
        hcasim("explain small.json large.json"),
        HasSubstr(
            "the limit of A is processing unit 0 of node 1, and that of B is the outgoing link of node 1."));
    const Json stats = parse_json(hcasim("explain large.json --json"));
    EXPECT_NEAR(stats["requests_per_second"].GetDouble() / 1e6, printed, printed * 0.02);
    EXPECT_EQ(stats["bytes"].GetInt64(), 32768 * 50);
}

}  // namespace
}  // namespace hcasim::test
