// Nodes, and how `pair` starts and stops its two ends.
#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

TEST(Nodes, HaveTheirOwnNames) {
    EXPECT_EQ(run_shell("uname -n; hcasim node 2 -- uname -n", {"--nodes", "3"}).out, "node0\nnode2\n");
}

TEST(Nodes, ReachEachOtherByName) {
    const Outcome outcome =
        run_shell("hcasim node 1 -- ibv_rc_pingpong -n 5 >/dev/null & sleep 1; ibv_rc_pingpong -n 5 node1");
    EXPECT_THAT(outcome.out, HasSubstr("5 iters in")) << outcome;
}

TEST(Nodes, LocalhostIsTheNodeItself) {
    const std::string server = "ibv_rc_pingpong -n 5 >/dev/null & sleep 1; ";
    EXPECT_EQ(run_shell(server + "ibv_rc_pingpong -n 5 localhost").status, 0);
    EXPECT_NE(run_shell(server + "hcasim node 1 -- ibv_rc_pingpong -n 5 localhost").status, 0);
}

TEST(Nodes, OneThatDoesNotExistIsRefused) {
    const Outcome outcome = run_shell("hcasim node 5 -- true");
    EXPECT_EQ(outcome.status, 125);
    EXPECT_THAT(outcome.err, HasSubstr("there is no node 5"));
}

TEST(Pair, OffersThePortAndStopsAServerThatIsLeftWaiting) {
    const Outcome outcome = run_hcasim({"pair", "--server", "while :; do ibv_rc_pingpong -n 5 -p 4321; done",
                                        "--client", "echo {port}; ibv_rc_pingpong -n 5 -p {port} {server}"});
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.out.substr(0, 5), "4321\n");
    EXPECT_EQ(outcome.err, "");
}

TEST(Pair, ShowsWhyTheServerNeverListened) {
    const Outcome outcome =
        run_hcasim({"pair", "--server", "echo no such option; exit 4", "--client", "true"});
    EXPECT_EQ(outcome.status, 4);
    EXPECT_THAT(outcome.err, HasSubstr("no such option"));
}

TEST(Pair, TwoRunsOnOnePortDoNotMeet) {
    Process first(hcasim_command({"pair", "--", GUEST, "endless_traffic"}));
    Process listener(
        hcasim_command({"run", "--", "sh", "-c",
                        "ibv_rc_pingpong & sleep 1; echo listening; sleep 1d; while :; do :; done"}));
    ASSERT_TRUE(first.wait_for_output("pid") && listener.wait_for_output("listening"));
    const Outcome second = run_hcasim({"pair", "--", "ibv_rc_pingpong", "-n", "5"});
    EXPECT_EQ(second.status, 0) << second;
    first.signal(SIGTERM);
    listener.signal(SIGTERM);
    EXPECT_EQ(first.wait().status, 128 + SIGTERM);
    EXPECT_THAT(listener.wait().out, Not(HasSubstr("remote address")));
}

}  // namespace
}  // namespace hcasim::test
