#include <infiniband/verbs.h>

#include <cerrno>
#include <set>

#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

// Each test runs on the profile of its parameter.
Command on_card() {
    return {"--profile", testing::TestWithParam<std::string>::GetParam()};
}

class Faults : public testing::TestWithParam<std::string> {};
class RandomTraffic : public Faults {};

Outcome ten_writes(const Command& options) {
    return run_hcasim(Command{"pair"} + on_card() + options + Command{"--", HARDY, "ten_writes"});
}

Outcome run_hardy(const std::string& name, const Command& options) {
    return run_hcasim(Command{"run"} + on_card() + options + Command{"--", HARDY, name});
}

constexpr std::int64_t ack_timeout_ns = 4096LL << 14;

TEST_P(Faults, OneThatNeverStrikesChangesNoTimeAndSaysSo) {
    const Outcome outcome = ten_writes({"--fault", "drop-nth=21", "--fault", "fatal=1000s"});
    EXPECT_EQ(outcome.out, ten_writes({}).out);
    EXPECT_EQ(outcome.err, "hcasim: faults: of 20 packets, 0 lost and 0 delayed; 0 of 1 outage began\n");
}

TEST_P(Faults, TheNthPacketIsLostAndSentAgain) {
    const Outcome request = ten_writes({"--fault", "drop-nth=5"});
    EXPECT_GT(figures_of(request).at("ns"), ack_timeout_ns);
    EXPECT_THAT(request.err, HasSubstr("of 21 packets, 1 lost"));
    // Node 0 sends only ACKs, and the loss of one costs the request as well.
    EXPECT_THAT(ten_writes({"--fault", "drop-nth=5,node=0"}).err, HasSubstr("of 22 packets, 1 lost"));
}

TEST_P(Faults, DelayAddsToEachPacket) {
    const std::int64_t plain = figures_of(ten_writes({})).at("ns");
    EXPECT_NEAR(figures_of(ten_writes({"--fault", "delay=10us"})).at("ns") - plain, 200'000, 1000);
    EXPECT_NEAR(figures_of(ten_writes({"--fault", "delay=10us,node=1"})).at("ns") - plain, 100'000, 1000);
}

TEST_P(Faults, TheSeedDecides) {
    std::set<std::string> outputs;
    for (const char* seed : {"1", "2", "3"}) {
        const Command options{"--fault", "delay=1us,rate=50%", "--fault", "jitter=1us", "--seed", seed};
        const Outcome outcome = ten_writes(options);
        EXPECT_EQ(outcome.out, ten_writes(options).out);
        outputs.insert(outcome.out);
    }
    EXPECT_EQ(outputs.size(), 3U);
}

TEST_P(Faults, AFailingRunPrintsTheCommandThatRepeatsIt) {
    const Outcome outcome =
        run_hcasim({"pair", "--profile", GetParam(), "--seed", "random", "--fault", "drop=1", "--fault",
                    "jitter=1us", "--", "env", "ODD=it's $a\nline", HARDY, "ten_writes"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out, HasSubstr("status 12"));
    EXPECT_THAT(outcome.err, HasSubstr("[injected-loss]"));
    const std::string opening = "hcasim: to repeat this run: ";
    ASSERT_THAT(outcome.err, HasSubstr(opening));
    const Outcome again =
        run_program({"bash", "-c", outcome.err.substr(outcome.err.find(opening) + opening.size())});
    EXPECT_EQ(again.status, 1);
    EXPECT_EQ(again.out, outcome.out);
    EXPECT_EQ(again.err, outcome.err);
}

TEST_P(Faults, LossReachesLoopbackAndIsNoMistake) {
    EXPECT_EQ(figures_of(run_hardy("loopback_write", {"--strict", "--fault", "drop=100%"})).at("status"),
              IBV_WC_RETRY_EXC_ERR);
}

TEST_P(Faults, APortGoesDownAndComesBack) {
    const Figures figures = figures_of(run_hardy("watches_port", {"--fault", "port-down=100ms,for=2s"}));
    EXPECT_EQ(figures.at("first_event"), IBV_EVENT_PORT_ERR);
    EXPECT_EQ(figures.at("first_state"), IBV_PORT_DOWN);
    EXPECT_EQ(figures.at("second_event"), IBV_EVENT_PORT_ACTIVE);
    EXPECT_EQ(figures.at("second_state"), IBV_PORT_ACTIVE);
    EXPECT_NEAR(figures.at("second_ns") - figures.at("first_ns"), 2e9, 1e4);
}

TEST_P(Faults, RetriesOutlastAShortOutageOnly) {
    EXPECT_EQ(figures_of(ten_writes({"--fault", "port-down=6packets,for=100ms"})).at("done"), 10);
    const Outcome outcome = ten_writes({"--fault", "port-down=6packets"});
    EXPECT_THAT(outcome.out, HasSubstr("done 3\nstatus 12"));
    EXPECT_THAT(outcome.err, HasSubstr("[port-down]"));
}

TEST_P(Faults, AFatalErrorLeavesOnlyTheEventAndCleaningUp) {
    const Figures figures = figures_of(run_hardy("outlives_adapter", {"--fault", "fatal=100ms"}));
    EXPECT_EQ(figures.at("fatal_event"), IBV_EVENT_DEVICE_FATAL);
    EXPECT_EQ(figures.at("completions"), 0);
    EXPECT_EQ(figures.at("alloc_error"), EIO);

    const Outcome poller = ten_writes({"--fault", "fatal=5packets,node=1", "--set", "host.call_gap=1us"});
    EXPECT_EQ(poller.status, 124);
    EXPECT_THAT(poller.err, HasSubstr("on an adapter that has failed"));
}

TEST_P(Faults, JitterShakesOutARace) {
    const auto status_with = [](const Command& options) {
        return figures_of(run_hcasim(Command{"pair"} + on_card() + options + Command{"--", HARDY, "races"}))
            .at("status");
    };
    EXPECT_EQ(status_with({}), IBV_WC_SUCCESS);
    std::set<std::int64_t> statuses;
    for (int seed = 1; seed <= 30 && statuses.size() < 2; ++seed) {
        statuses.insert(status_with({"--fault", "jitter=100us", "--seed", std::to_string(seed)}));
    }
    EXPECT_THAT(statuses, testing::ElementsAre(IBV_WC_SUCCESS, IBV_WC_RNR_RETRY_EXC_ERR));
}

TEST(FaultOption, ABadOneIsRefusedWithItsCause) {
    for (const auto& [spec, cause] :
         std::map<std::string, std::string>{{"dorp=0.1", "did you mean 'drop'"},
                                            {"", "fault"},
                                            {"drop", "needs a value"},
                                            {"drop=2", "0..1"},
                                            {"drop=0.1,delay=1us", "a --fault of its own"},
                                            {"drop=0.1,node=2", "0..1"},
                                            {"drop-nth=0", "count from 1"},
                                            {"delay=5", "unit"},
                                            {"fatal=1ms,for=1s", "not 'for'"}}) {
        const Outcome outcome = run_hcasim({"run", "--fault", spec, "--", "true"});
        EXPECT_EQ(outcome.status, 125) << spec;
        EXPECT_THAT(outcome.err, HasSubstr(cause)) << spec;
    }
}

TEST_P(RandomTraffic, EveryByteAndCompletionSurvivesLoss) {
    RunOptions options;
    options.environment = {"OPERATIONS=20000", "SEED=7"};
    const Outcome outcome = run_hcasim({"pair", "--profile", GetParam(), "--strict", "--fault", "drop=0.01",
                                        "--fault", "delay=5us,rate=0.01", "--", HARDY, "random_traffic"},
                                       options);
    EXPECT_GE(figures_of(outcome).at("operations"), 20000);
    EXPECT_THAT(outcome.err, testing::ContainsRegex("packets, [0-9]{3,} lost"));
}

INSTANTIATE_TEST_SUITE_P(On, Faults, testing::Values("cx3-qdr", "cx5-edr"), name_after_line);
INSTANTIATE_TEST_SUITE_P(On, RandomTraffic, testing::Values("cx3-qdr", "cx5-edr"), name_after_line);

class Scribbling : public testing::TestWithParam<std::string> {};

// The scribblers may crash or hang. Their neighbour, on the same adapter, checks every byte.
TEST_P(Scribbling, HarmsOnlyTheScribbler) {
    const Outcome outcome =
        run_shell("export OPERATIONS=1500; for seed in 1 2 3; do SEED=$seed " HARDY " scribbles " +
                      words_of(GetParam()).at(0) +
                      " & done; " HARDY " random_traffic & server=$!; sleep 0.001; hcasim node 1 -- " HARDY
                      " random_traffic $(getent hosts node0 | cut -d' ' -f1) && wait $server",
                  {"--quiet", "--profile", words_of(GetParam()).at(1)});
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.out, testing::ContainsRegex("spans [1-9]"));
    EXPECT_THAT(outcome.out, HasSubstr("operations 1536"));
}

INSTANTIATE_TEST_SUITE_P(Over, Scribbling,
                         testing::Values("rings cx3-qdr", "all cx3-qdr", "rings cx5-edr", "all cx5-edr"),
                         name_after_line);

}  // namespace
}  // namespace hcasim::test
