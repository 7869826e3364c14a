// What limits a busy adapter: `explain` names each mechanism, and without it the limit goes.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "test/tools/calibrate/load_runs.h"
#include "test/tools/calibrate/perftest_runs.h"

namespace hcasim::test {
namespace {

using testing::HasSubstr;

struct BusyLimit {
    std::string resource;
    std::string flow;
    std::string removal;
    double least_gain;  // for a latency, the least ratio the other way
};

std::ostream& operator<<(std::ostream& stream, const BusyLimit& limit) {
    return stream << limit.resource;
}

using BusyAdapter = testing::TestWithParam<BusyLimit>;

TEST_P(BusyAdapter, IsLimitedUntilTheCauseIsTakenAway) {
    const BusyLimit& limit = GetParam();
    const TemporaryDirectory directory;
    const double before = flow_figure(limit.flow, {"--stats", directory.file("stats.json")});
    EXPECT_EQ(nlohmann::json::parse(directory.read("stats.json"))["limit"]["resource"], limit.resource);

    const double after = flow_figure(limit.flow, {"--set", limit.removal});
    const bool is_latency = limit.flow.find("latency") != std::string::npos;
    EXPECT_GT(is_latency ? before / after : after / before, limit.least_gain);
}

const std::string four_processes = "processes=4 hosts=4 ";
const std::string lone_write = "metric=latency bytes=16 signal=1 window=1 ";

INSTANTIATE_TEST_SUITE_P(
    By, BusyAdapter,
    testing::Values(
        BusyLimit{"write_combining", four_processes + "transport=uc inline=1", "pcie.combined_line=0ns", 1.3},
        BusyLimit{"transmitter", four_processes + "transport=uc inline=1 bytes=4",
                  "hca.transmit_packet=0cycles", 1.2},
        BusyLimit{"wqe_reads", four_processes + "transport=uc bytes=4", "hca.first_fetch=64B", 1.15},
        BusyLimit{"wqe_fetch", "transport=uc inline=1 list=16 signal=64 window=128", "hca.fetch_wqes=16",
                  1.3},
        BusyLimit{"pcie_down", "bytes=65536 signal=1 window=10", "pcie.max_completion=256B", 1.04},
        BusyLimit{"processing_unit", "processes=8 hosts=4 direction=in verb=read signal=4 window=16",
                  "hca.processing_units=4", 1.1},
        BusyLimit{"scatter", "processes=8 hosts=4 verb=read signal=4 window=16", "hca.scatter_list=0cycles",
                  1.2},
        BusyLimit{"receiver", four_processes + "direction=in inline=1", "hca.receive_packet=1cycles", 1.2},
        BusyLimit{"send_context_cache", four_processes + "qps=64 transport=uc inline=1 signal=1 window=2",
                  "hca.send_context_cache=65536", 3},
        BusyLimit{"turns", lone_write + "inline=1 beside=4", "hca.send_quantum=1B", 2}),
    testing::PrintToStringParamName());

TEST(BusyResponder, OverlapsItsMissesUnlessItHasOneTag) {
    const std::string flow = four_processes + "qps=16 direction=in transport=uc inline=1 signal=4 window=8";
    const Command small_cache = {"--set", "hca.context_cache=8"};
    const double hitting = flow_figure(flow);
    EXPECT_NEAR(flow_figure(flow, small_cache), hitting, hitting * 0.1);
    EXPECT_LT(flow_figure(flow, small_cache + Command{"--set", "pcie.read_tags=1"}), hitting / 4);
}

TEST(BusyRequester, LetsOnlyInlineDataPassTheReadsOfALargeFlow) {
    const double passing = flow_figure(lone_write + "beside=1 inline=1");
    EXPECT_LT(passing, 3);
    EXPECT_GT(flow_figure(lone_write + "beside=1"), 2 * passing);
}

TEST(BusyRequester, HasNoCliffWhereACacheIsFull) {
    for (const int full : {128, 512}) {
        const auto rate = [](int qps) {
            return message_rate(
                {"ib_write_bw", "-s", "2", "-t", "1", "-n", "8", "-N", "-q", std::to_string(qps)});
        };
        EXPECT_NEAR(rate(full + 1) / rate(full), 1, 0.05) << full;
    }
}

TEST(Load, NamesWhatIsWrongWithAFlow) {
    for (const auto& [flow, complaint] :
         std::map<std::string, std::string>{{"proceses=2", "starts with none of processes="},
                                            {"qps=0", "qps: '0' is not a number from 1 to 4096"},
                                            {"bytes=4k", "bytes: '4k'"},
                                            {"transport=xrc", "is not one of rc|uc|ud"},
                                            {"verb=read transport=uc", "a READ needs transport=rc"},
                                            {"list=32", "window must be at least"},
                                            {"metric=latency", "needs window=1"},
                                            {"processes=5 hosts=5", "needs more hosts"}}) {
        const Outcome outcome = run_load({"--point", flow});
        EXPECT_EQ(outcome.status, 2) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr(complaint));
    }
}

TEST(Load, EndsWhenAWorkerFails) {
    for (const Command& arguments : {Command{"--point", "inline=1 bytes=2000"},
                                     {"--point", "transport=ud verb=send bytes=5000"},
                                     {"--point", "", "--rsh", "false"}}) {
        const Outcome outcome = run_load(arguments);
        EXPECT_EQ(outcome.status, 1) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr("has failed"));
    }
}

TEST(Load, PrintsWhatCalibrateFindsAParameterFrom) {
    const TemporaryDirectory directory;
    const std::string saved = directory.write(
        "load.csv", run_load({"--point", "processes=2 hosts=2 transport=uc inline=1 bytes=128"},
                             {"--set", "pcie.combined_line=40ns"})
                        .out);
    const Outcome outcome =
        run_hcasim({"calibrate", "--profile", "cx3-fdr", "--fit", "pcie.combined_line", saved});
    EXPECT_THAT(outcome.out,
                testing::ContainsRegex("combined_line = . value = .(39\\.[5-9]|40(\\.[0-5])?)ns"))
        << outcome;
}

}  // namespace
}  // namespace hcasim::test
