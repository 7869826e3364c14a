// Programs that write their own WQEs and ring their own doorbells.
#include <cerrno>

#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

Outcome direct(const std::string& options, const std::string& name) {
    return run_hcasim(words_of("run " + options) + Command{"--", DIRECT} + words_of(name));
}

std::int64_t ns_each(const std::string& options, const std::string& name) {
    const Outcome outcome = direct("--strict " + options, name);
    EXPECT_THAT(outcome.err, Not(HasSubstr("hcasim: [")));
    return figures_of(outcome).at("ns_each");
}

class DirectVerbs : public testing::TestWithParam<std::string> {};

// A doorbell costs a read of the WQE, which a BlueFlame copy saves.
TEST_P(DirectVerbs, AreTimedOnAnMlx5) {
    const std::string options = "--profile cx5-edr --set host.compute=" + GetParam();
    const std::int64_t copied = ns_each(options, "mlx5_writes blueflame");
    EXPECT_NEAR(copied, ns_each(options, "driver_writes"), 120);
    EXPECT_NEAR(ns_each(options, "mlx5_writes") - copied, 400, 200);
}

TEST_P(DirectVerbs, AreTimedOnAnMlx4) {
    const std::string options = "--driver stock --set hca.blueflame=false --set host.compute=" + GetParam();
    EXPECT_NEAR(ns_each(options, "mlx4_writes"), ns_each(options, "driver_writes"), 120);
}

INSTANTIATE_TEST_SUITE_P(Computing, DirectVerbs, testing::Values("counted", "free"), name_after_line);

TEST(DirectVerbsOfMlx4, AskForTheStockDriver) {
    EXPECT_THAT(direct("", "mlx4_writes").err, HasSubstr("exact only with --driver stock"));
}

TEST(Mlx5, MakesItsOwnQpsButRefusesDcAndDevx) {
    const Figures figures = figures_of(direct("--profile cx5-edr", "mlx5_offers"));
    EXPECT_EQ(figures.at("dc_error"), EOPNOTSUPP);
    EXPECT_EQ(figures.at("devx_error"), EOPNOTSUPP);
}

TEST(Mlx5, StampsACompletionWithTheTimeOfDayAfterHours) {
    EXPECT_NEAR(figures_of(direct("--profile cx5-edr", "wall_clock_stamp")).at("age_ns"), 400, 300);
}

TEST(Mlx5, LosesNoneOfTheAtomicsThatOverlap) {
    const Outcome outcome = direct("--profile cx5-edr", "shared_counters");
    EXPECT_EQ(outcome.status, 0) << outcome;
}

}  // namespace
}  // namespace hcasim::test
