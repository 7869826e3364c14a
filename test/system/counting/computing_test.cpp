// What a program's own instructions cost, and how threads share cores.
#include "test/system/counting/common.h"

namespace hcasim::test {
namespace {

double took(const Command& words, const Command& options = {}) {
    return static_cast<double>(counted_case(words, options).at("took_ns"));
}

using EachKernel = testing::TestWithParam<std::string>;

TEST_P(EachKernel, GivesTheNativeResultAndTakesTimeInProportion) {
    const Figures tenfold = counted_case({GetParam(), "100"});
    EXPECT_EQ(tenfold.at("result"), figures_of(run_program({COUNTED_GUEST, GetParam(), "100"})).at("result"));
    EXPECT_GT(tenfold.at("took_ns"), 1'000'000);
    EXPECT_NEAR(tenfold.at("took_ns") / took({GetParam(), "10"}), 10, 0.2);
}

INSTANTIATE_TEST_SUITE_P(Computing, EachKernel,
                         testing::Values("hashing", "sorting", "hash_table", "floating_point", "copying"),
                         name_after_line);

TEST(Computing, FollowsTheClockAndTheScale) {
    const double usual = took({"hashing", "10"});
    EXPECT_NEAR(took({"hashing", "10"}, {"--set", "host.clock=1200MHz"}) / usual, 2, 0.01);
    EXPECT_NEAR(took({"hashing", "10"}, {"--set", "host.cpu_time_scale=3"}) / usual, 3, 0.01);
}

TEST(Computing, IsFreeWhereItIsSwitchedOffOrStoodInFor) {
    for (const char* setting : {"host.compute=free", "host.cpu_time_scale=0", "host.call_gap=1us"}) {
        EXPECT_EQ(took({"hashing", "10"}, {"--set", setting}), 20) << setting;
    }
}

TEST(Computing, ACopyCostsItsBytes) {
    const double bytes = 10 * 16 * 4 * (2 * 16384 - 16);
    const double slower =
        took({"copying", "10"}, {"--set", "host.bytes_per_cycle=8"}) - took({"copying", "10"});
    EXPECT_NEAR(slower, bytes / 16 / 2.4, slower / 1000);
}

TEST(Computing, TakesAsLongBesideAThreadThatKeepsWaking) {
    const Figures figures = counted_case({"beside_a_sleeper"});
    EXPECT_GT(figures.at("took_ns"), 50'000'000);
    EXPECT_NEAR(figures.at("naps") * 100'000.0 / figures.at("took_ns"), 1, 0.01);
    EXPECT_EQ(counted_case({"beside_a_sleeper"}), figures);
}

TEST(Cores, WorkersThatOutnumberThemTakeTurns) {
    const Command work = {"four_workers", "100000"};
    const auto on_cores = [&](const std::string& count) {
        return took(work,
                    {"--set", "os.time_slice=20us", "--set", "os.spawn=0ns", "--set", "host.cores=" + count});
    };
    const double apart = on_cores("8");
    EXPECT_NEAR(on_cores("2") / apart, 2, 0.2);
    EXPECT_NEAR(on_cores("1") / apart, 4, 0.3);
}

TEST(Cores, ASpinnerKeepsItsCoreForASliceUnlessItYields) {
    const Command one_core = {"--set", "host.cores=1", "--set", "os.time_slice=1ms"};
    EXPECT_LT(took({"spinning_ring"}, {"--set", "host.cores=40"}), 1'000'000);
    // The token goes against the order of the turns, so nearly every thread has a slice for each step of it.
    EXPECT_NEAR(took({"spinning_ring"}, one_core) / 1e6, 31 * 32 / 2.0, 40);
    EXPECT_LT(took({"yielding_ring"}, one_core), 1'000'000);
}

TEST(Cores, WorkersThatRunFarApartArePointedOut) {
    const Outcome outcome = run_hcasim({"run", "--", COUNTED_GUEST, "four_workers", "50000000"});
    EXPECT_THAT(outcome.err, HasSubstr("ran far ahead of other threads"));
    EXPECT_NEAR(
        figures_of(outcome).at("took_ns") / took({"four_workers", "50000000"}, {"--set", "host.cores=1"}),
        0.25, 0.001);
}

}  // namespace
}  // namespace hcasim::test
