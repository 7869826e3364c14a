// Benchmarks and the libraries under them. What each prints must be what the trace shows.
#include <utility>

#include "test/system/clients/common.h"

namespace hcasim::test {
namespace {

class Libraries : public testing::Test {
protected:
    std::string run_traced(const std::string& subcommand, const Command& rest) {
        return run_strictly(subcommand, Command{"--expect-traffic", "--trace", path_} + rest).out;
    }

    std::string qperf(const std::string& test, const Command& options) {
        return run_traced(
            "pair", options + Command{"--server", "qperf", "--client", "qperf {server} -uu -t 1 " + test});
    }

    Trace trace() const { return load_trace(path_); }

    void expect_half_a_round_trip(double printed_us) const {
        EXPECT_NEAR(printed_us, send_period_us(trace(), 1) / 2, printed_us * 0.05);
    }

    // The field at `index` of the last line.
    static double last_row(const std::string& output, std::size_t index) {
        return std::stod(words_of(output.substr(output.rfind('\n', output.size() - 2))).at(index));
    }

private:
    TemporaryDirectory directory_;
    std::string path_ = directory_.file("trace.json");
};

TEST_F(Libraries, QperfRcLatency) {
    expect_half_a_round_trip(number_after(qperf("rc_lat", long_cables()), "=") / 1000);
}

TEST_F(Libraries, QperfUdLatency) {
    expect_half_a_round_trip(number_after(qperf("ud_lat", long_cables()), "=") / 1000);
}

// Over long cables, credits let only a few packets through at a time.
TEST_F(Libraries, QperfRcBandwidth) {
    const double printed = number_after(qperf("-m 16K rc_bw", words_of("--set link.cable_latency=5ms")), "=");
    std::vector<Time> arrivals;
    for (const TraceEvent& event : trace().of_block("cpu")) {
        if (event.stage == "poll" && event.node == 0) {
            arrivals.push_back(event.started);
        }
    }
    ASSERT_GT(arrivals.size(), 100);
    const std::chrono::duration<double> span = arrivals.back() - arrivals.front();
    EXPECT_NEAR(printed, 16384.0 * arrivals.size() / span.count(), printed * 0.05);
}

TEST_F(Libraries, PerftestRunsForADuration) {
    const PerftestRow row =
        perftest_row(run_strictly("pair", slow_link() + words_of("-- ib_write_bw -D 2 -f 0 -s 1048576")).out);
    EXPECT_NEAR(row.at("iterations"), 2 * row.at("BW average"), 2);
    EXPECT_NEAR(row.at("BW average"), 250e6 / (1 << 20), 12);
    const PerftestRow latency =
        perftest_row(run_strictly("pair", long_cables() + words_of("-- ib_send_lat -D 1 -f 0")).out);
    EXPECT_NEAR(latency.at("t_avg"), 1000, 10);
}

TEST_F(Libraries, FiPingpongMsg) {
    expect_half_a_round_trip(
        last_row(run_traced("pair", words_of("-- fi_pingpong -p verbs -e msg -c -S 64 -I 200")), 6));
}

TEST_F(Libraries, FiPingpongDgram) {
    expect_half_a_round_trip(
        last_row(run_traced("pair", words_of("-- fi_pingpong -p verbs -e dgram -c -S 64 -I 200")), 6));
}

TEST_F(Libraries, UcxPerftest) {
    const std::string output =
        run_traced("pair", ucx_perftest("-t am_lat -x rc_verbs -d mlx4_0:1 -c 1 -n 200 -w 10"));
    expect_half_a_round_trip(last_row(output, 4));
}

TEST_F(Libraries, UcxDoesNotJoinTwoNodesBySharedMemory) {
    const Outcome outcome = run_strictly(
        "pair", Command{"--expect-traffic"} + ucx_perftest("-t tag_bw -s 65536 -c 1 -n 100 -w 10"));
    // The overall MiB/s, of which QDR carries 3815.
    EXPECT_THAT(last_row(outcome.out, 6), testing::AllOf(testing::Gt(2000), testing::Lt(3815))) << outcome;
}

TEST_F(Libraries, OpenMpiRunsFourRanksOnFourNodes) {
    const Figures figures =
        figures_of({0, false, run_traced("mpi", {"--nodes", "4", "--", MPI_GUEST}), "", 0});
    EXPECT_EQ(figures.at("ranks"), 4);
    EXPECT_EQ(figures.at("ranks_on_host"), 1);
    EXPECT_EQ(figures.at("small_total"), 200);
    EXPECT_EQ(figures.at("large_total"), 10 * 65536);
    EXPECT_EQ(figures.at("sum_total"), 1000 * (1 + 2 + 3 + 4));

    const Trace timeline = trace();
    const double latency_us = figures.at("latency_ns") / 1000.0;
    // The program prints a mean of 100 round trips. They have two lengths, so their median is no match for
    // it.
    EXPECT_NEAR(latency_us, send_spans_us(timeline, 3, 99).at(0) / 99 / 2, latency_us * 0.05);
    std::map<int, std::size_t> bytes_sent;
    for (const TraceEvent& event : timeline.of_block("link")) {
        bytes_sent[event.node] += event.stage == "wire" ? event.bytes : 0;
    }
    for (const int node : {0, 1, 2, 3}) {
        EXPECT_GT(bytes_sent[node], node == 0 || node == 3 ? 5 * 65536 * sizeof(int) : 1000 * sizeof(int));
    }
}

Figures two_ranks(const Command& options) {
    return figures_of(run_hcasim(Command{"mpi"} + options + Command{"--", MPI_GUEST}));
}

TEST(OpenMpi, RepeatsItsTimesAndPaysForItsCopies) {
    // The host's process ids may gain or lose a digit between two runs, or during one. See docs/programs.md.
    Figures before = two_ranks({});
    Figures usual = two_ranks({});
    for (int retry = 0; retry < 2 && usual != before; ++retry) {
        before = std::exchange(usual, two_ranks({}));
    }
    EXPECT_EQ(usual, before);
    // UCX copies a message of this size once at each end.
    const double copy_ns = 4096 / 16.0 / 2.4;
    const Figures slower = two_ranks({"--set", "host.bytes_per_cycle=8"});
    EXPECT_NEAR(slower.at("page_latency_ns") - usual.at("page_latency_ns"), 2 * copy_ns, copy_ns / 2);
}

TEST(OpenMpi, LeavesNoFilesWhenStopped) {
    const TemporaryDirectory directory;
    RunOptions options;
    options.environment = {"TMPDIR=" + directory.path()};
    const Outcome outcome =
        run_hcasim({"mpi", "--for", "1s", "--", "sh", "-c", "echo started; sleep 10"}, options);
    EXPECT_EQ(outcome.out, "started\nstarted\n") << outcome;
    EXPECT_THAT(directory.entries(), testing::IsEmpty());
}

}  // namespace
}  // namespace hcasim::test
