// The published effects of docs/accuracy.md, each from perftest's own output.
#include <gtest/gtest.h>

#include <map>

#include "test/support/trace.h"
#include "test/tools/calibrate/load_runs.h"
#include "test/tools/calibrate/perftest_runs.h"

namespace hcasim::test {
namespace {

constexpr double tolerance = 0.15;

// The duration of the last stay in `stage`, in nanoseconds.
double last_stay(const std::string& stage, const Command& perftest, Command options) {
    const TemporaryDirectory directory;
    options.insert(options.end(), {"--trace", directory.file("trace.json")});
    typical_latency(perftest, options);
    double duration = 0;
    for (const TraceEvent& event : load_trace(directory.file("trace.json")).events) {
        duration = event.stage == stage ? to_ns(event.ended - event.started) : duration;
    }
    return duration;
}

double batched_rate(Command perftest, const Command& options = {}) {
    perftest.insert(perftest.end(), {"-l", "32", "-n", "2048", "-N"});
    return message_rate(perftest, options);
}

TEST(Effects, BlueFlameSavesTheSameUpTo128Bytes) {
    for (const char* size : {"2", "32", "128"}) {
        const Command write = {"ib_write_lat", "-s", size};
        const double gap = typical_latency(write, {"--set", "hca.blueflame=false"}) - typical_latency(write);
        EXPECT_NEAR(gap, 0.305, 0.305 * tolerance) << size;
    }
}

TEST(Effects, WithoutWriteCombiningBlueFlameIsALoss) {
    const Command write = {"ib_write_lat", "-s", "128"};
    const double loss = typical_latency(write, {"--set", "pcie.write_combining=false"}) -
                        typical_latency(write, {"--set", "hca.blueflame=false"});
    EXPECT_NEAR(loss, 0.47, 0.47 * tolerance);
}

TEST(Effects, SmallSendsGoAtNineMillionASecond) {
    EXPECT_NEAR(message_rate({"ib_send_bw", "-s", "2"}), 9, 9 * tolerance);
}

TEST(Effects, AtomicsGoOneAtATime) {
    const double one = message_rate({"ib_atomic_bw", "-N"});
    EXPECT_NEAR(one, 2.7, 2.7 * tolerance);
    EXPECT_NEAR(message_rate({"ib_atomic_bw", "-N", "-q", "4"}), one, one * 0.02);
    EXPECT_LT(message_rate({"ib_atomic_bw", "-N"}, {"--set", "pcie.latency=300ns"}), one * 0.6);
}

TEST(Effects, TheRateGrowsWithQps) {
    const auto rate = [](const char* qps) { return batched_rate({"ib_write_bw", "-s", "2", "-q", qps}); };
    const double one = rate("1");
    EXPECT_NEAR(rate("2") / one, 2, 2 * tolerance);
    EXPECT_NEAR(rate("4") / one, 2.6, 0.6);
}

TEST(Effects, InliningDoublesTheRateOfSmallWrites) {
    const Command gen2 = {"--profile", "cx3-qdr", "--set", "pcie.generation=2"};
    const std::string flow = "processes=4 transport=uc bytes=32";
    EXPECT_NEAR(flow_figure(flow, gen2), 10.5, 10.5 * tolerance);
    EXPECT_NEAR(flow_figure(flow + " inline=1", gen2), 20, 20 * tolerance);
    EXPECT_NEAR(flow_figure(flow + " inline=1 direction=in", gen2), 22, 22 * tolerance);
}

TEST(Effects, RegisteringMemoryAndCreatingAQp) {
    const Figures ns = figures_of(run_hcasim({"run", "--", COSTS_GUEST, "objects"}));
    for (const auto& [step, published_us] :
         {std::pair{"1KiB", 24.0}, {"1MiB", 58.9}, {"256MiB", 7190}, {"lone_qp", 4850}}) {
        EXPECT_NEAR(ns.at(step) / 1000.0, published_us, published_us * tolerance) << step;
    }
    EXPECT_LT(ns.at("second_qp"), ns.at("lone_qp") / 10);
}

TEST(Effects, TheStepsOfAConnection) {
    const Figures ns =
        figures_of(run_hcasim({"pair", "--profile", "cx3-roce", "--", COSTS_GUEST, "connection"}));
    for (const auto& [step, published_us] :
         {std::pair{"address", 52.0}, {"route", 208}, {"qp", 1104}, {"connect", 1221}, {"disconnect", 713}}) {
        EXPECT_NEAR(ns.at(step) / 1000.0, published_us, published_us * tolerance) << step;
    }
}

TEST(Effects, CreatingQpsInBulk) {
    const std::string script =
        "cmtime -c 100 >/dev/null & sleep 1; hcasim node 1 -- cmtime -c 100 -s node0; kill $!";
    const std::string table = run_hcasim({"run", "--", "sh", "-c", script}).out;
    const std::string row = table.substr(0, table.find('\n', table.find("create qp")));
    EXPECT_NEAR(std::stod(row.substr(row.rfind(' '))), 290, 20) << table;
}

TEST(Effects, TheRemoteSocketSlowsADmaRead) {
    const Command read = {"taskset", "-c", "0", "ib_read_lat", "-s", "64"};
    const Command remote = {"--set", "host.adapter_numa_node=1"};
    const double penalty = last_stay("gather", read, remote) - last_stay("gather", read, {});
    EXPECT_NEAR(penalty, (53 + 107) / 2.0, 80 * tolerance);
    EXPECT_GE(typical_latency(read, remote) - typical_latency(read), penalty / 1000);
}

TEST(Effects, LatencyIsSteeperBelowOneMtuOnEveryLink) {
    for (const char* profile : {"cx2-qdr", "cx3-qdr", "cx3-fdr10", "cx3-fdr"}) {
        const auto latency = [&](const char* size) {
            return typical_latency({"ib_read_lat", "-m", "2048", "-s", size}, {"--profile", profile});
        };
        const double one_mtu = latency("2048");
        const double ratio = (one_mtu - latency("256")) / 1792 / ((latency("16384") - one_mtu) / 14336);
        EXPECT_NEAR(ratio, 2.7, 2.7 * tolerance) << profile;
    }
}

// The latency of ib_send_lat -a by size, and what can be read from its shape.
class SendSweep {
public:
    explicit SendSweep(const Command& options) {
        Command perftest = {"ib_send_lat", "-a", "-n", "5"};
        perftest.insert(perftest.end(), options.begin(), options.end());
        for (const PerftestRow& row : perftest_rows(perftest_output(perftest))) {
            latency_[static_cast<int>(row.at("bytes"))] = row.at("t_typical");
        }
    }

    // The first size that is slower by two DMA reads than half of it, beyond what its bytes cost.
    int step() const {
        return first_size([&](int size) { return rise(size) > 0.35 + size * 0.0004; });
    }
    // The last size before the time per byte falls to under half.
    int knee() const {
        return first_size(
            [&](int size) { return size > step() && size >= 256 && rise(2 * size) < rise(size); });
    }
    bool never_falls() const {
        // By more than the last digit, which follows the moment in its lap at which the poll loop is met.
        return first_size([&](int size) { return rise(size) < -0.015; }) == 0;
    }

private:
    double rise(int size) const { return latency_.at(size) - latency_.at(size / 2); }

    template <typename Test>
    int first_size(const Test& test) const {
        for (int size = 4; size < 1 << 23; size *= 2) {
            if (test(size)) {
                return size;
            }
        }
        return 0;
    }

    std::map<int, double> latency_;
};

TEST(Sweep, TheStepFollowsTheInlineLimitAndTheKneeTheMtu) {
    const SendSweep usual({});
    EXPECT_TRUE(usual.never_falls());
    EXPECT_EQ(usual.step(), 256);
    EXPECT_EQ(usual.knee(), 2048);

    const SendSweep less_inline({"-I", "40"});
    EXPECT_EQ(less_inline.step(), 64);
    EXPECT_EQ(less_inline.knee(), 2048);

    const SendSweep smaller_packets({"-m", "1024"});
    EXPECT_EQ(smaller_packets.step(), 256);
    EXPECT_EQ(smaller_packets.knee(), 1024);
}

// Between two powers of two, the step is really two: first the WQE outgrows the BlueFlame register.
TEST(Sweep, BlueFlameEndsJustBeforeInlineDoes) {
    const auto latency = [](const char* size) { return typical_latency({"ib_send_lat", "-s", size}); };
    EXPECT_GT(latency("228"), latency("224") + 0.15);
    EXPECT_NEAR(latency("236"), latency("228"), 0.03);
    EXPECT_GT(latency("240"), latency("236") + 0.1);
}

}  // namespace
}  // namespace hcasim::test
