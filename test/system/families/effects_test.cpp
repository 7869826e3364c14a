// The published effects on a ConnectX-5 that docs/mlx5.md lists, each within a fifth.
#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

double load_figure(const std::string& flow, const std::string& options = "--nodes 5") {
    const Command others =
        options.find("--nodes 5") == 0 ? words_of("node1 node2 node3 node4") : Command{"node1"};
    const Outcome outcome =
        run_hcasim(words_of("run --profile cx5-edr " + options) +
                   Command{"--", LOAD, "--rsh", "hcasim rsh", "--scale", "0.3", "--point", flow} + others);
    EXPECT_EQ(outcome.status, 0) << outcome;
    const std::string row = outcome.out.substr(0, outcome.out.rfind(','));
    return std::stod(row.substr(row.rfind(',') + 1));
}

testing::Matcher<double> about(double published) {
    return testing::DoubleNear(published, published / 5);
}

TEST(ConnectX5, IsQuickerWithinOneAdapter) {
    for (const auto& [tool, published] :
         {std::pair<std::string, double>{"ib_write_lat", 0.78}, {"ib_read_lat", 1.48}}) {
        const Outcome outcome = run_shell("T='" + tool + " -n 20'; $T >/dev/null & sleep 0.1; $T node0",
                                          {"--profile", "cx5-roce"});
        EXPECT_THAT(perftest_row(outcome.out).at("t_typical"), about(published));
    }
}

TEST(ConnectX5, CompletesSmallRequestsBackToBack) {
    for (const auto& [request, published] : {std::pair<std::string, double>{"verb=write bytes=64", 1.6},
                                             {"verb=read bytes=64", 1.8},
                                             {"verb=atomic bytes=8", 1.8}}) {
        EXPECT_THAT(load_figure(request + " window=1 signal=1 metric=latency", "--set link.topology=cable"),
                    about(published));
    }
}

TEST(ConnectX5, ReachesItsPeakRates) {
    EXPECT_THAT(load_figure("verb=write bytes=64 direction=in processes=12 hosts=4 list=8"), about(63));
    EXPECT_THAT(load_figure("verb=read bytes=64 direction=in processes=12 hosts=4 list=8"), about(65));
}

TEST(ConnectX5, OverlapsTheAtomicsOfSeveralQps) {
    const std::string flow = "verb=atomic bytes=8 direction=in processes=12 hosts=4 qps=2 window=1 signal=1";
    EXPECT_THAT(load_figure(flow), about(8.4));
    EXPECT_LT(load_figure(flow, "--nodes 5 --set hca.atomics_in_flight=1"), 2.5);
}

TEST(ConnectX5, ReadsSlowerOverThousandsOfQps) {
    for (const auto& [qps, published] : {std::pair{112, 43.0}, {448, 35.5}, {1120, 30.8}, {4480, 23.0}}) {
        EXPECT_THAT(load_figure("verb=read bytes=16 processes=14 hosts=4 window=1 signal=1 qps=" +
                                std::to_string(qps / 14)),
                    about(published));
    }
}

}  // namespace
}  // namespace hcasim::test
