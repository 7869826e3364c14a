#include "test/support/trace.h"
#include "test/system/explain/common.h"

namespace hcasim::test {
namespace {

using Path = Outputs;

class EveryPath : public Outputs, public testing::WithParamInterface<std::string> {};

TEST_P(EveryPath, AddsUpToTheLatencyAndLeavesNothingUntraced) {
    hcasim("pair --trace t.json -- " + GetParam());
    for (const std::string until : {"delivery", "completion"}) {
        const Json stats = parse_json(hcasim("explain t.json --json --until " + until));
        for (const char* which : {"typical", "slowest"}) {
            ASSERT_TRUE(stats[which].IsObject());
            EXPECT_EQ(time_in(stats[which]), stats[which]["latency_ps"].GetInt64());
            EXPECT_EQ(time_in(stats[which], "untraced"), 0) << which << " until " << until;
            EXPECT_GT(time_in(stats[which], "transmit_pipeline"), 0);
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Perftest, EveryPath,
                         testing::Values("ib_send_lat -s 2 -n 10", "ib_send_lat -s 512 -n 10 -c UD",
                                         "ib_write_lat -s 9000 -n 10", "ib_read_lat -s 9000 -n 10",
                                         "ib_atomic_lat -n 10", "ib_send_bw -s 8 -n 128 -l 16",
                                         "ib_write_bw -s 5000 -n 100 -q 2", "ib_read_bw -s 64 -n 200"),
                         name_after_line);

TEST_F(Path, IsWhatTheProgramMeasures) {
    const std::string printed =
        guest("--set host.compute=free --set os.clock_read=1ns --stats s.json", "timed_read");
    const Json stats = parse_json(directory_.read("s.json"));
    EXPECT_NEAR(static_cast<double>(time_in(stats["typical"])) / 1000, std::stod(printed.substr(3)), 3);
}

TEST_F(Path, RunsFromThePostToThePollOfTheTrace) {
    hcasim("pair --trace t.json -- ib_read_lat -s 2 -n 10");
    const Trace trace = load_trace(directory_.file("t.json"));
    const Json typical = parse_json(hcasim("explain t.json --json"));
    const std::string request = typical["typical"]["request"].GetString();
    const std::vector<TraceEvent> stays = trace.of_request(request);
    ASSERT_EQ(stays.back().stage, "poll");
    const Json chosen = parse_json(hcasim("explain t.json --json --request " + request));
    EXPECT_EQ(time_in(chosen["chosen"]), (stays.back().ended - stays.front().queued).count());
    EXPECT_THAT(attempt("explain t.json --request 9:sq:9:9").err,
                HasSubstr("one that it holds is " + request));
}

TEST_F(Path, BlamesALateReceiveOnTheRnrTimer) {
    guest("--trace t.json", "late_receive");
    const Json stats = parse_json(hcasim("explain t.json --json"));
    EXPECT_GT(time_in(stats["slowest"], "rnr_timer"), time_in(stats["slowest"]) * 8 / 10);
    EXPECT_EQ(time_in(stats["typical"], "rnr_timer"), 0);
    EXPECT_THAT(hcasim("explain t.json --request slowest"), HasSubstr("no receive was posted"));
}

TEST_F(Path, BlamesALostPacketOnTheTimeout) {
    const Json stats = stats_of("--fault drop-nth=5", "ib_read_lat -s 2 -n 10");
    EXPECT_GT(time_in(stats["slowest"], "ack_timeout"), time_in(stats["slowest"]) * 9 / 10);
}

TEST_F(Path, FollowsAnInterruptToTheSleepingThread) {
    guest("--stats s.json", "sleeping_receiver");
    const Json stats = parse_json(directory_.read("s.json"));
    for (const char* stage : {"loopback", "msix", "interrupt", "wake_up", "poll"}) {
        EXPECT_GT(time_in(stats["typical"], stage), 0) << stage;
    }
}

TEST_F(Path, PutsThePriceOfNoInlineOnTheFetchAndTheGather) {
    hcasim("pair --trace a.json -- ib_send_lat -s 2 -n 20");
    hcasim("pair --trace b.json -- ib_send_lat -s 2 -n 20 -I 0");
    EXPECT_THAT(
        hcasim("explain a.json b.json"),
        testing::ContainsRegex("B is [0-9]+ ns slower than A: wqe_fetch \\(\\+[0-9]+ ns\\)(,| and) gather "));
    EXPECT_THAT(hcasim("explain b.json a.json"), HasSubstr("faster than A: wqe_fetch (-"));
    EXPECT_THAT(hcasim("explain a.json a.json"), HasSubstr("the same time in every stage"));

    const Json both = parse_json(hcasim("explain a.json b.json --json"));
    std::int64_t change = 0;
    for (const auto& stage : both["stages"].GetArray()) {
        change += stage["b_ps"].GetInt64() - stage["a_ps"].GetInt64();
    }
    EXPECT_EQ(change, time_in(both["b"]["typical"]) - time_in(both["a"]["typical"]));
}

TEST_F(Path, NamesTheParameterThatTwoRunsDifferIn) {
    hcasim("pair --trace a.json --set link.switch_latency=100ns -- ib_write_lat -n 10");
    hcasim("pair --trace b.json --set link.switch_latency=400ns -- ib_write_lat -n 10");
    const std::string text = hcasim("explain a.json b.json");
    EXPECT_THAT(text, HasSubstr("link.switch_latency: 100ns in A, 400ns in B"));
    EXPECT_THAT(text, HasSubstr("B is 300 ns slower than A: switch (+300 ns) makes up 100% of that."));
}

}  // namespace
}  // namespace hcasim::test
