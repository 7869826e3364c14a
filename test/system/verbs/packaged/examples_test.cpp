// libibverbs' examples, and perftest, where they go beyond plain RC.
#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

class VerbsExample : public testing::TestWithParam<std::string> {};

TEST_P(VerbsExample, RunsAlikeWithEitherDriver) {
    const auto microseconds_with = [](const std::string& driver) {
        const Outcome outcome = run_hcasim(Command{"pair", "--driver", driver, "--"} + words_of(GetParam()));
        EXPECT_EQ(outcome.status, 0) << outcome;
        const std::size_t line = outcome.out.find("iters in");
        return std::stod(outcome.out.substr(outcome.out.find('=', line) + 1));
    };
    const double ours = microseconds_with("hcasim");
    EXPECT_GT(ours, 1);
    EXPECT_NEAR(microseconds_with("stock"), ours, ours * 0.02);
}

INSTANTIATE_TEST_SUITE_P(Pingpong, VerbsExample,
                         testing::Values("ibv_rc_pingpong -n 100 -t -c", "ibv_uc_pingpong -n 100 -g 0 -c",
                                         "ibv_ud_pingpong -n 100 -g 0 -c", "ibv_srq_pingpong -n 100 -e -c"),
                         name_after_line);

TEST(XrcPrograms, RunWithEitherDriver) {
    for (const char* driver : {"hcasim", "stock"}) {
        const Outcome outcome =
            run_hcasim({"pair", "--driver", driver, "--", "ibv_xsrq_pingpong", "-n", "100"});
        EXPECT_EQ(outcome.status, 0) << outcome;
        EXPECT_THAT(outcome.out, HasSubstr("success"));
        const double rc = perftest("ib_send_lat -n 100", {"--driver", driver}).at("t_typical");
        EXPECT_NEAR(perftest("ib_send_lat -n 100 -c XRC", {"--driver", driver}).at("t_typical"), rc,
                    rc * 0.1);
    }
}

TEST(ExtendedPostSend, RefusalNamesTheSetting) {
    for (const char* driver : {"hcasim", "stock"}) {
        const Outcome outcome = run_hcasim({"run", "--driver", driver, "--", "ibv_rc_pingpong", "-N"});
        EXPECT_NE(outcome.status, 0);
        EXPECT_THAT(outcome.err, HasSubstr("--set device.extended_post_send=true"));
    }
}

TEST(ExtendedPostSend, RunsThePingpongOnInfiniBandAndOnRoce) {
    for (const char* line : {"pair --set device.extended_post_send=true -- ibv_rc_pingpong -n 100 -N -c",
                             "pair --set device.extended_post_send=true --profile cx3-roce -- "
                             "ibv_rc_pingpong -n 100 -g 1 -N -c"}) {
        const Outcome outcome = run_hcasim(words_of(line));
        EXPECT_EQ(outcome.status, 0) << outcome;
        EXPECT_THAT(outcome.out, HasSubstr("100 iters in"));
        EXPECT_THAT(outcome.out, Not(HasSubstr("invalid data")));
    }
}

}  // namespace
}  // namespace hcasim::test
