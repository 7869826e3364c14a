#include <csignal>

#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

Command refused_command(const std::string& options, const std::string& name) {
    return hcasim_command(Command{"run"} + words_of(options) + Command{"--", REFUSED} + words_of(name));
}

// The tables are in guest/, since only the program knows when each call is over.
class WrongValues : public testing::TestWithParam<std::string> {};

TEST_P(WrongValues, AreNamedWithEitherDriver) {
    const std::string profile = GetParam() == "ethernet" ? " --profile cx3-roce" : "";
    for (const char* options : {"--verbose", "--verbose --driver stock"}) {
        const Outcome outcome = run_program(refused_command(options + profile, GetParam()));
        EXPECT_EQ(outcome.status, 0) << options << outcome;
    }
}

INSTANTIATE_TEST_SUITE_P(Of, WrongValues,
                         testing::Values("new_qps", "qp_changes", "qp_overflows", "queried_qps", "ethernet",
                                         "posts", "cqs", "srqs", "regions", "addresses", "objects_in_use",
                                         "event_files"),
                         name_after_line);

TEST(Refusals, ThatTheProgramSurvivesPassInSilenceUnderStrict) {
    const Outcome outcome = run_program(refused_command("--strict", "probes_limits"));
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, Not(HasSubstr("hcasim: [")));
}

TEST(Refusals, AreToldAtTheEndOfAFailedRun) {
    const Outcome outcome = run_program(refused_command("", "probes_limits fail"));
    EXPECT_EQ(outcome.status, 3);
    EXPECT_THAT(outcome.err,
                HasSubstr("on node 0, ibv_create_qp failed with EINVAL: cap.max_inline_data is 1024"));
    EXPECT_THAT(outcome.err, HasSubstr("[bad-transition]"));
    EXPECT_THAT(outcome.err, HasSubstr("ibv_modify_qp succeeded, but timeout is 32"));
}

TEST(EndedThreads, LeaveAHangAHangAndAServerAServer) {
    Process server(refused_command("", "listens_alone"));
    // By the time that two hangs have been found, the server's would have been as well.
    for (const auto& [how, wait] :
         {std::pair{"lock", "waits for a lock"}, {"cq", "waits in ibv_get_cq_event"}}) {
        const Outcome outcome = run_program(refused_command("", std::string("outlives_thread ") + how));
        EXPECT_EQ(outcome.status, 124) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr(std::string("hcasim:   refused on node 0 ") + wait));
    }
    server.signal(SIGTERM);
    const Outcome outcome = server.wait();
    EXPECT_EQ(outcome.status, 128 + SIGTERM) << outcome;
}

}  // namespace
}  // namespace hcasim::test
