#include <utility>

#include "test/support/manual.h"
#include "test/system/explain/common.h"

namespace hcasim::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;

const std::string sources = SOURCE_DIR;

class Profiled : public Outputs {
protected:
    Figures run_case(const std::string& options, const std::string& name,
                     const std::string& path = APPLICATION_GUEST) const {
        return figures_of(run_hcasim(words_of(options) + Command{"--", path, name}, here()));
    }
    Json explained(const std::string& options = "") const {
        return parse_json(hcasim("explain --json t.pftrace " + options));
    }

    // Returns the round trip that a client prints, in picoseconds.
    double serve(const std::string& ways, const std::string& options = "--trace t.pftrace") const {
        const std::string rpc = RPC_EXAMPLE;
        const std::string out = program(
            hcasim_command(words_of("launch " + options) + Command{"--on", "0", rpc + " server 3 " + ways,
                                                                   "--on", "1-3", rpc + " client {server}"}));
        return std::stod(words_of(out).at(1)) * 1e6;
    }

    static void expect_round_trip(const Json& stats, double printed_ps) {
        ASSERT_TRUE(stats["round_trips"].IsObject());
        const auto& typical = stats["round_trips"]["typical"];
        EXPECT_NEAR(stats["round_trips"]["latency"]["mean_ps"].GetDouble(), printed_ps, 0.05 * printed_ps);
        EXPECT_EQ(time_in(typical), typical["latency_ps"].GetInt64());
        ASSERT_EQ(typical["requests"].Size(), 2U);
        EXPECT_EQ(typical["requests"][1]["node"].GetInt(), 0);
    }
};

TEST_F(Profiled, AServerThatComputesIsTheLimit) {
    const double printed = serve("nowait");
    const Json stats = explained();
    EXPECT_STREQ(stats["limit"]["resource"].GetString(), "core");
    EXPECT_EQ(stats["limit"]["node"].GetInt(), 0);
    EXPECT_THAT(stats["limit"]["description"].GetString(), ContainsRegex("spends 9.% in scan .rpc.c:4"));
    expect_round_trip(stats, printed);
}

TEST_F(Profiled, WithoutThatWorkTheLimitIsAnotherWhoseRaisingHelps) {
    const double printed = serve("bisect nowait");
    expect_round_trip(explained(), printed);
    serve("bisect nowait", "--trace t.pftrace --set driver.lock=150ns");
    const Json slow = explained();
    EXPECT_STREQ(slow["limit"]["resource"].GetString(), "cpu");
    serve("bisect nowait", "--trace t.pftrace --set driver.lock=75ns");
    EXPECT_GT(explained()["round_trips"]["per_second"].GetDouble(),
              1.2 * slow["round_trips"]["per_second"].GetDouble());
}

TEST_F(Profiled, AServerThatWaitsForEachSendIsTheLimit) {
    const double printed = serve("bisect");
    const Json stats = explained();
    EXPECT_STREQ(stats["limit"]["resource"].GetString(), "thread");
    EXPECT_STREQ(stats["limit"]["thread"].GetString(),
                 stats["round_trips"]["typical"]["requests"][1]["thread"].GetString());
    expect_round_trip(stats, printed);
}

TEST_F(Profiled, RequestsThatAreOnlyWrittenAreFollowedToo) {
    const Figures figures = run_case("pair --trace t.pftrace", "written_calls");
    const Json stats = explained();
    expect_round_trip(stats, 1000.0 * static_cast<double>(figures.at("round_trip_ns")));
    EXPECT_THAT(stats["limit"]["description"].GetString(), AllOf(HasSubstr("of node 0"), HasSubstr("think")));
    const auto& typical = stats["round_trips"]["typical"];
    EXPECT_GT(time_in(typical, "await_thread"), time_in(typical, "handle"));
}

TEST_F(Profiled, StreamsHaveNoRoundTrips) {
    for (const char* command :
         {"ib_write_bw -s 8 -n 500", "ib_write_bw -s 8 -n 500 -b", "ib_send_bw -s 8 -n 500 -b",
          "ib_read_lat -n 50", "ib_read_bw -s 8 -n 500 -b"}) {
        EXPECT_TRUE(stats_of("", command)["round_trips"].IsNull()) << command;
    }
}

TEST_F(Profiled, TheChainOfAnAllreduceShowsItsRounds) {
    const Figures figures = figures_of(attempt("mpi --nodes 8 --stats s.json -- " ALLREDUCE_GUEST));
    ASSERT_EQ(figures.at("sum"), 28);
    const Json stats = parse_json(directory_.read("s.json"));
    const auto& trip = stats["round_trips"]["typical"];
    // By recursive doubling, each round flips the next bit of the rank. Two allreduces lead back to the
    // start.
    ASSERT_EQ(trip["requests"].Size(), 6U);
    int former = 0;
    for (const auto& request : trip["requests"].GetArray()) {
        const int bit = request["node"].GetInt() ^ request["peer"].GetInt();
        EXPECT_THAT(bit, testing::AnyOf(1, 2, 4));
        EXPECT_TRUE(former == 0 || bit == 2 * former % 7) << former << " and then " << bit;
        former = bit;
    }
    const double printed = 1000.0 * static_cast<double>(figures.at("allreduce_ns"));
    EXPECT_NEAR(trip["latency_ps"].GetDouble() / 2, printed, 0.1 * printed);
    EXPECT_EQ(time_in(trip), trip["latency_ps"].GetInt64());
}

TEST_F(Profiled, AThreadsTimeAndItsSpansAreExact) {
    run_case("run --trace t.pftrace", "divided_time");
    const Json stats = explained();
    const auto& thread = stats["threads"][0];
    std::int64_t total = 0;
    for (const char* state : {"computing_ps", "verbs_ps", "waiting_ps", "sleeping_ps", "await_core_ps"}) {
        total += thread[state].GetInt64();
    }
    EXPECT_EQ(total, stats["traffic_ps"].GetInt64());
    EXPECT_GT(thread["sleeping_ps"].GetDouble(), 199 * 4.5e6);
    EXPECT_GT(thread["waiting_ps"].GetDouble(), 200 * 1e6);
    EXPECT_NEAR(thread["functions"][0]["time_ps"].GetDouble(), 199 * 3e6, 199 * 0.3e6);
    EXPECT_THAT(thread["functions"][0]["function"].GetString(), HasSubstr("divided_time"));

    ASSERT_EQ(stats["spans"].Size(), 2U);
    EXPECT_STREQ(stats["spans"][1]["span"].GetString(), "work");
    EXPECT_EQ(stats["spans"][1]["length"]["count"].GetInt(), 200);
    EXPECT_NEAR(stats["spans"][1]["length"]["median_ps"].GetDouble(), 3e6, 0.05e6);
}

TEST_F(Profiled, ARequestKnowsWhoPostedItAndWhere) {
    const Figures figures = run_case("run --trace t.pftrace", "two_posters");
    const Json stats = explained("--by site --by thread --by qp --by size --by opcode");
    const auto& typical = stats["typical"];
    EXPECT_STREQ(typical["wr_id"].GetString(), "0xfedcba9876543210");
    EXPECT_STREQ(typical["thread"].GetString(), "application_gue 1.0");
    EXPECT_THAT(typical["site"].GetString(),
                testing::EndsWith("(cases.cpp:" + std::to_string(figures.at("line")) + ")"));

    const auto rows = [&](const char* table) {
        std::string text;
        for (const auto& row : stats[table].GetArray()) {
            text +=
                row["group"].GetString() + (": " + std::to_string(row["latency"]["count"].GetInt())) + "\n";
        }
        return text;
    };
    EXPECT_EQ(rows("by_size"), "8 bytes: 30\n512 bytes: 10\n");
    EXPECT_EQ(rows("by_opcode"), "WRITE: 30\nREAD: 10\n");
    EXPECT_EQ(rows("by_thread"), "application_gue 1.0 on node 0: 30\napplication_gue 1.1 on node 0: 10\n");
    EXPECT_EQ(rows("by_site"), typical["site"].GetString() + std::string(": 40\n"));
    EXPECT_EQ(stats["by_qp"].Size(), 2U);
    EXPECT_THAT(hcasim("explain --by opcode t.pftrace"), ContainsRegex("READ +10 +5120 "));
    EXPECT_THAT(attempt("explain --by line t.pftrace").err, HasSubstr("--by: unknown choice 'line'"));
}

TEST_F(Profiled, AnUnoptimisedProgramGetsItsOwnLines) {
    program({"cc", "-g", "-O0", "-I" + sources + "/include", sources + "/docs/examples/rpc.c", "-o", "rpc",
             "-lrdmacm", "-libverbs"});
    program(hcasim_command({"launch", "--trace", "t.pftrace", "--on", "0", "./rpc server 1 bisect", "--on",
                            "1", "./rpc client {server}"}));
    EXPECT_THAT(explained()["typical"]["site"].GetString(),
                ContainsRegex("^(send_message .rpc.c|rdma_post_sendv .rdma_verbs.h):"));
}

TEST_F(Profiled, ComparesLikeWithLikeOrSaysThatItCannot) {
    run_case("run --trace mixed.pftrace", "two_posters");
    hcasim("pair --trace reads.pftrace -- ib_read_lat -s 512 -n 20");
    hcasim("pair --trace sends.pftrace -- ib_send_lat -s 512 -n 20");
    const Json alike = parse_json(hcasim("explain --json mixed.pftrace reads.pftrace"));
    EXPECT_TRUE(alike["like_with_like"].GetBool());
    EXPECT_STREQ(alike["a"]["typical"]["opcode"].GetString(), "write");
    EXPECT_STREQ(alike["compared"][0]["opcode"].GetString(), "read");
    EXPECT_THAT(hcasim("explain mixed.pftrace reads.pftrace"), Not(HasSubstr("like with like")));
    EXPECT_THAT(hcasim("explain mixed.pftrace sends.pftrace"), HasSubstr("does not compare like with like"));
}

TEST_F(Profiled, ATypicalRequestIsNotOfTheWarmUp) {
    // Each QP misses the caches the first time.
    const Json stats = stats_of("", "ib_write_bw -s 8 -q 16 -n 5 -t 1");
    EXPECT_THAT(stats["typical"]["request"].GetString(), Not(testing::EndsWith(":0")));
    EXPECT_GT(stats["typical"]["posted_ps"].GetInt64(), stats["first_post_ps"].GetInt64());
}

TEST_F(Profiled, TracingMovesNoTime) {
    for (const char* name : {"divided_time", "two_posters"}) {
        EXPECT_EQ(run_case("run --trace t.pftrace", name), run_case("run", name)) << name;
    }
    EXPECT_EQ(run_case("pair --trace t.json", "written_calls"), run_case("pair", "written_calls"));
    for (const char* ways : {"", "bisect nowait inline"}) {
        EXPECT_EQ(serve(ways), serve(ways, "")) << ways;
    }
    for (const std::string command :
         {"ib_send_lat -U -n 200", "ib_write_lat -U -n 200", "ib_write_bw -s 8 -q 3"}) {
        const auto figures = [&](const std::string& options) {
            const std::string out = program(hcasim_command(words_of("pair " + options) + words_of(command)));
            return out.substr(out.find("#bytes"));
        };
        EXPECT_EQ(figures("--trace t.pftrace"), figures("")) << command;
    }
}

TEST_F(Profiled, SymbolsSpansAndThreadNamesStayText) {
    for (const std::string trace : {"t.pftrace", "t.json"}) {
        run_case("run --trace " + trace, "hostile_names");
        const std::string text = hcasim("explain " + trace + " --report r.html --stats s.json");
        EXPECT_THAT(text, AllOf(HasSubstr("<script>alert('x')</script>&amp;"),
                                HasSubstr(R"(</td><script>"\\x1b[2J\x0a)"), HasSubstr(R"(<b>"\x1b[2J)"),
                                Not(HasSubstr("\x1b"))));
        EXPECT_THAT(directory_.read("r.html"), AllOf(HasSubstr("&#60;script&#62;alert("),
                                                     Not(HasSubstr("<script")), Not(HasSubstr("<b>&#34;"))));
        EXPECT_THAT(
            parse_json(directory_.read("s.json"))["threads"][0]["functions"][0]["function"].GetString(),
            HasSubstr("<script>alert('x')</script>&amp;"));
    }
    EXPECT_TRUE(parse_json(directory_.read("t.json")).IsObject());
}

TEST_F(Profiled, AStrippedProgramGetsAddressesThatItsUnstrippedCopyResolves) {
    program({"strip", "-o", "stripped", APPLICATION_GUEST});
    const Figures figures = run_case("run --trace t.pftrace", "two_posters", "./stripped");
    const std::string site = explained()["typical"]["site"].GetString();
    ASSERT_THAT(site, testing::MatchesRegex("stripped\\+0x[0-9a-f]+"));
    EXPECT_THAT(program({"addr2line", "-i", "-e", APPLICATION_GUEST, site.substr(site.find('+') + 1)}),
                HasSubstr("cases.cpp:" + std::to_string(figures.at("line"))));
}

// Each block of output on the page must be printed by the commands before it, though figures may differ.
TEST_F(Profiled, TheTuningPageRunsAndEachOfItsStepsHelps) {
    const std::vector<std::string> commands = fenced_blocks(SOURCE_DIR "/docs/tuning.md", "sh");
    const std::vector<std::string> outputs = fenced_blocks(SOURCE_DIR "/docs/tuning.md", "text");
    ASSERT_EQ(commands.size(), 4U);
    ASSERT_EQ(outputs.size(), commands.size());
    const auto without_figures = [](const std::string& text) {
        std::string plain;
        for (const std::string& word : words_of(text)) {
            std::copy_if(word.begin(), word.end(), std::back_inserter(plain),
                         [](unsigned char letter) { return std::isalpha(letter) != 0; });
        }
        return plain;
    };
    program({"cp", sources + "/docs/examples/rpc.c", "."});
    double former = 1e9;
    for (std::size_t step = 0; step < commands.size(); ++step) {
        const std::string out =
            program({"env", "CPATH=" + sources + "/include", "sh", "-ec", commands[step]});
        std::istringstream lines(outputs[step]);
        for (std::string line; std::getline(lines, line);) {
            EXPECT_THAT(without_figures(out), HasSubstr(without_figures(line))) << out;
        }
        const double round_trip = std::stod(words_of(out.substr(out.find("round_trip_us"))).at(1));
        EXPECT_LT(round_trip, 0.95 * std::exchange(former, round_trip));
    }
}

}  // namespace
}  // namespace hcasim::test
