#include <csignal>
#include <set>

#include "host/launch/progress.h"
#include "test/support/trace.h"
#include "test/system/explain/common.h"

namespace hcasim::test {
namespace {

using Recording = Outputs;

constexpr const char* every_file = "--trace t.json --stats s.json --report r.html --pcap p.pcap --vcd w.vcd";

TEST_F(Recording, ChangesNoSimulatedTime) {
    for (const std::string command : {"ib_send_lat -s 2 -n 20 -C", "ib_write_bw -s 4096 -n 200"}) {
        const auto results = [&](const std::string& options) {
            const std::string printed =
                hcasim(std::string("pair ").append(options).append(" -- ").append(command));
            return printed.substr(printed.find("#bytes"));
        };
        const std::string unobserved = results("");
        for (const char* options : {every_file, "--pcap p.pcap --trace-node 1 --trace-qp 1"}) {
            EXPECT_EQ(results(options), unobserved) << options;
        }
    }
}

TEST_F(Recording, FromATraceEqualsThatOfTheRun) {
    hcasim(std::string("pair ") + every_file + " -- ib_send_lat -s 5000 -n 10");
    hcasim("explain t.json --trace 2t.json --stats 2s.json --report 2r.html --pcap 2p.pcap --vcd 2w.vcd");
    for (const std::string name : {"t.json", "s.json", "r.html", "p.pcap", "w.vcd"}) {
        EXPECT_GT(directory_.read(name).size(), 1000U);
        EXPECT_TRUE(directory_.read("2" + name) == directory_.read(name)) << name;
    }
}

TEST_F(Recording, NamesRequestsByTheirWholeLid) {
    hcasim("pair --set link.first_lid=2000 --trace t.json -- ib_send_lat -s 2 -n 5");
    std::set<std::string> lids;
    for (const TraceEvent& stay : load_trace(directory_.file("t.json")).of_block("cpu")) {
        lids.insert(stay.request.substr(0, stay.request.find(':')));
    }
    EXPECT_THAT(lids, testing::ElementsAre("2000", "2001"));
    EXPECT_THAT(hcasim("explain --request 2000:sq:72:1 t.json"), HasSubstr("2000:sq:72:1"));
}

TEST_F(Recording, CountsWhatEachNodeDid) {
    const Json stats = stats_of("", "ib_write_bw -s 5000 -n 10 -m 2048");
    EXPECT_EQ(stats["format"].GetInt(), 1);
    EXPECT_EQ(stats["posted"].GetInt(), 10);
    EXPECT_EQ(stats["nodes"][1]["packets"]["write_middle"].GetInt(), 10);
    EXPECT_EQ(stats["nodes"][0]["stages"]["payload_write"]["bytes"].GetInt(), 50000);
    EXPECT_FALSE(stats["nodes"][0]["stages"].HasMember("post_send"));
}

TEST_F(Recording, CanBeLimitedByTimeNodeAndQp) {
    const auto trace_with = [&](const std::string& limits) {
        hcasim("pair --trace t.json " + limits + " -- ib_send_lat -s 2 -n 10");
        return load_trace(directory_.file("t.json"));
    };
    const std::vector<TraceEvent> wire = trace_with("").of_block("switch");
    const Time from = wire.at(wire.size() / 4).started;
    const Time to = wire.at(wire.size() / 2).started;
    const Trace window = trace_with("--trace-from " + std::to_string(from.count()) + "ps --trace-to " +
                                    std::to_string(to.count()) + "ps");
    EXPECT_THAT(window.events, testing::Each(testing::Truly([&](const TraceEvent& stay) {
                    return stay.ended >= from && stay.started <= to;
                })));
    EXPECT_THAT(hcasim("explain t.json"), HasSubstr("until the receiver has polled"));

    const Trace node = trace_with("--trace-node 1");
    EXPECT_THAT(node.of_block("cpu"), testing::Each(testing::Field(&TraceEvent::node, 1)));
    EXPECT_THAT(hcasim("explain t.json"),
                testing::AllOf(HasSubstr("Only some nodes"), HasSubstr("untraced")));

    const std::string request = parse_json(hcasim("explain t.json --json"))["typical"]["request"].GetString();
    const std::size_t qpn = request.find(":sq:") + 4;
    trace_with("--trace-qp " + request.substr(qpn, request.rfind(':') - qpn));
    const Json stats = parse_json(hcasim("explain t.json --json"));
    EXPECT_EQ(stats["posted"].GetInt(), 10);
    EXPECT_GT(time_in(stats["typical"], "poll"), 0);
}

TEST_F(Recording, DrawsTheWireInTheWaveformWhenTheTraceSaysItIsBusy) {
    hcasim("pair --trace t.json --vcd w.vcd -- ib_send_lat -s 2 -n 5");
    std::vector<std::int64_t> expected;
    for (const TraceEvent& stay : load_trace(directory_.file("t.json")).of_block("link")) {
        if (stay.stage == "wire" && stay.node == 0) {
            expected.push_back(stay.started.count());
        }
    }
    const std::string dump = directory_.read("w.vcd");
    const Command declaration = words_of(dump.substr(dump.find("$var string", dump.find("module wire")), 40));
    std::vector<std::int64_t> drawn;
    std::int64_t now = -1;
    std::istringstream lines(dump);
    for (std::string line; std::getline(lines, line);) {
        if (line.at(0) == '#') {
            ASSERT_GT(std::stoll(line.substr(1)), now);
            now = std::stoll(line.substr(1));
        } else if (line == "swire " + declaration.at(3)) {
            drawn.push_back(now);
        }
    }
    EXPECT_EQ(expected.size(), 10U);
    EXPECT_EQ(drawn, expected);
}

TEST_F(Recording, OfALongRunIsWrittenAndExplainedInBoundedMemory) {
    const auto peak_for = [&](const std::string& requests) {
        const Outcome outcome = run_program({"sh", "-c",
                                             "hcasim pair --trace /dev/fd/3 -- ib_write_bw -s 8 -N -n " +
                                                 requests + " 3>&1 >/dev/null | hcasim explain /dev/stdin"},
                                            here());
        EXPECT_THAT(outcome.out, HasSubstr("Latency of " + requests + " requests")) << outcome;
        return outcome.peak_memory_kib;
    };
    EXPECT_LT(peak_for("25000"), peak_for("10000") * 5 / 4);
}

TEST_F(Recording, OfACrashedProgramOpens) {
    EXPECT_EQ(run_hcasim({"run", "--trace", "t.json", "--", EXPLAIN_GUEST, "crash"}, here()).status,
              128 + SIGKILL);
    EXPECT_THAT(hcasim("explain t.json"), HasSubstr("Latency of 50 requests"));
}

TEST_F(Recording, OfAnInterruptedOrKilledRunOpens) {
    for (const int signal : {SIGINT, SIGKILL}) {
        Process run(
            hcasim_command({"run", "--trace", "t.json", "--pcap", "p.pcap", "--", EXPLAIN_GUEST, "endless"}),
            here());
        ASSERT_TRUE(run.wait_for_output("under way"));
        run.signal_group(signal);
        run.wait();
        const std::string text = hcasim("explain t.json");
        EXPECT_THAT(text, HasSubstr("WRITE of 8 bytes"));
        EXPECT_EQ(text.find("broke off") != std::string::npos, signal == SIGKILL);
    }
}

TEST_F(Recording, OnAFullDiskFailsAndNamesTheFile) {
    for (const std::string option : {"--trace", "--stats", "--report", "--pcap", "--vcd"}) {
        const Outcome outcome =
            run_hcasim({"run", option, "/dev/full", "--", EXPLAIN_GUEST, "timed_read"}, here());
        EXPECT_EQ(outcome.status, 125) << option;
        EXPECT_THAT(outcome.err, HasSubstr("/dev/full: No space left on device"));
    }
}

TEST_F(Recording, ThatRunsOutOfRoomLeavesEveryFileReadable) {
    hcasim("pair --trace big.json -- ib_write_bw -s 8 -n 300");
    const Outcome outcome = run_program(
        {"sh", "-c", "trap '' XFSZ; ulimit -f 4000; hcasim explain big.json --trace t.json --stats s.json"},
        here());
    EXPECT_EQ(outcome.status, 125);
    EXPECT_THAT(outcome.err, HasSubstr("cannot write the rest of the trace t.json"));
    EXPECT_THAT(hcasim("explain t.json"), HasSubstr("broke off"));
    EXPECT_FALSE(parse_json(directory_.read("s.json"))["complete"].GetBool());
}

TEST(Progress, SpeaksEverMoreRarelyAndOnlyOfTraffic) {
    const host::Progress::Clock::time_point start;
    host::Progress progress(start);
    std::vector<std::string> lines;
    for (int second = 0; second < 300; ++second) {
        const auto now = start + std::chrono::seconds(second);
        if (progress.is_due(now)) {
            lines.push_back(
                progress.line(now, std::chrono::milliseconds(second), std::min(second, 30)).value_or("-"));
        }
    }
    EXPECT_THAT(lines,
                testing::ElementsAre("after 5 s: 5 ms simulated, sends posted: 5", HasSubstr("after 10 s"),
                                     HasSubstr("after 20 s"), HasSubstr("after 40 s"), "-", "-", "-", "-"));
}

}  // namespace
}  // namespace hcasim::test
