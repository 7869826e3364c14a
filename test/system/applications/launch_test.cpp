#include "test/system/explain/common.h"

namespace hcasim::test {
namespace {

Outcome launch(const Command& arguments) {
    return run_hcasim(Command{"launch"} + arguments);
}

TEST(Launch, StartsClientsOnceTheServerListensAndGivesTheTimesOfPair) {
    const std::string command = "ib_send_lat -s 2 -n 20";
    const Outcome outcome = launch(
        {"--on", "0", command + " -p {port} >/dev/null", "--on", "1", command + " -p {port} {server}"});
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_NEAR(perftest_row(outcome.out).at("t_typical"), perftest(command).at("t_typical"), 0.02);
}

TEST(Launch, TellsClientsThePortThatTheServerChose) {
    const Outcome outcome = launch({"--on", "3", "ibv_rc_pingpong -p 4242 -n 2 >/dev/null", "--on", "1",
                                    "echo {port}; ibv_rc_pingpong -p {port} -n 2 {server} >/dev/null"});
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.out, "4242\n");
}

TEST(Launch, HasAsManyNodesAsAreNamedAndPrefixesWholeLines) {
    const Outcome outcome = launch({"--prefix", "--on", "0",
                                    "printf 'a'; sleep 1; echo b; echo e >/dev/stderr; printf unfinished",
                                    "--on", "2,4-5", "sleep {node}; echo {node} $(hostname)"});
    EXPECT_EQ(outcome.out, "node0: ab\nnode0: unfinished\nnode2: 2 node2\nnode4: 4 node4\nnode5: 5 node5\n");
    EXPECT_THAT(outcome.err, testing::StartsWith("node0: e\n"));
    EXPECT_THAT(launch({"--on", "5", "hcasim node 6 -- true"}).err, HasSubstr("node 6"));
    EXPECT_EQ(launch({"--nodes", "7", "--on", "5", "hcasim node 6 -- true"}).status, 0);
}

TEST(Launch, MuchPrefixedOutputLosesNothingAndTakesNoOtherTime) {
    const Command command = {"--on", "0-1", "seq 100000; date +%N"};
    const Outcome plain = launch(command);
    const Outcome prefixed = launch(Command{"--prefix"} + command);
    EXPECT_EQ(std::count(prefixed.out.begin(), prefixed.out.end(), '\n'), 2 * 100001);
    EXPECT_EQ(prefixed.out.size(),
              plain.out.size() + std::size_t{2} * 100001 * std::string("node0: ").size());
    EXPECT_THAT(prefixed.err, Not(HasSubstr("not exact")));
}

TEST(Launch, AGroupWaitsForASleeperButNotForOneThatWaitsForOthers) {
    const TemporaryDirectory directory;
    const std::string pipe = directory.file("pipe");
    const Outcome outcome =
        launch({"--on", "0", "sleep 2; mkfifo " + pipe + "; read -r word <>" + pipe + "; echo $word", "--on",
                "1", "echo $(date +%S) >" + pipe});
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.out, "02\n");
}

TEST(Launch, StopsServersButNotAnEarlierCommandThatIsAtWork) {
    const TemporaryDirectory directory;
    const std::string pipe = directory.file("pipe");
    const Outcome outcome =
        launch({"--on", "0", "ibv_rc_pingpong >/dev/null", "--on", "1",
                "mkfifo " + pipe + "; read -r word <>" + pipe + "; sleep 20; echo finished", "--on", "2",
                "echo go >" + pipe});
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.out, "finished\n");
}

TEST(Launch, FailsAsTheFirstCommandToFail) {
    Outcome outcome = launch(
        {"--on", "0", "ibv_rc_pingpong", "--on", "1-3", "sleep $((4 - {node})); exit $((10 + {node}))"});
    EXPECT_EQ(outcome.status, 13);
    EXPECT_THAT(outcome.err, HasSubstr("command 2 on node 3 exited with status 13"));
    outcome = launch({"--on", "0", "exit 3", "--on", "1", "echo started"});
    EXPECT_EQ(outcome.status, 3);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr("command 2 was not started"));
}

TEST(Launch, RefusesAWrongCommandLineWithItsCause) {
    const std::vector<std::pair<Command, std::string>> mistakes = {
        {{}, "launch needs commands"},
        {{"--on", "0"}, "--on takes two words"},
        {{"--on", "0", "echo", "a"}, "needs quotes"},
        {{"--on", "3-1", "true"}, "--on '3-1': '1' is out of the range"},
        {{"--on", "1,0-2", "true"}, "name each node once"},
        {{"--on", "250", "true"}, "out of the range 0..249"},
        {{"--on", "0", " "}, "has an empty command"},
        {{"--on", "0", "true", "--", "false"}, "'false' is left over"},
        {{"--nodes", "2", "--on", "2", "true"}, "--on names node 2"},
        {{"--expect-traffic=much", "--on", "0", "true"}, "--expect-traffic: "},
    };
    for (const auto& [arguments, cause] : mistakes) {
        const Outcome outcome = launch(arguments);
        EXPECT_EQ(outcome.status, 125) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr(cause));
    }
}

TEST(Launch, CanBeSwept) {
    const Outcome outcome =
        run_hcasim({"sweep", "--vary", "last=1,3", "launch", "--on", "{last}", "echo node {node}"});
    EXPECT_EQ(outcome.out, "last,status,node\n1,0,1\n3,0,3\n") << outcome;
}

TEST(ExpectedTraffic, CountsTheBytesOfAllSends) {
    const auto expecting = [](const std::string& size) {
        return run_hcasim(words_of("pair --expect-traffic=" + size + " ibv_rc_pingpong -s 1024 -n 8"));
    };
    EXPECT_EQ(expecting("16KiB").status, 0);
    const Outcome outcome = expecting("16385B");
    EXPECT_EQ(outcome.status, 125);
    EXPECT_THAT(outcome.err, HasSubstr("only 16384 bytes went through the adapter"));
}

}  // namespace
}  // namespace hcasim::test
