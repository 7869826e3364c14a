#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

TEST(Scale, SixtyThreeSendersShareOneLinkFairlyAndFillIt) {
    const Figures figures =
        figures_of(run_shell(GUEST " incast_receiver 63 & address=$(getent hosts node0 | cut -d' ' -f1); "
                                   "for node in $(seq 63); do sleep 0.5; hcasim node $node -- " GUEST
                                   " incast_sender $address & done; wait",
                             {"--nodes", "64"}));
    ASSERT_EQ(figures.size(), 63);
    double total = 0;
    for (const auto& [sender, bytes] : figures) {
        total += static_cast<double>(bytes);
    }
    for (const auto& [sender, bytes] : figures) {
        EXPECT_NEAR(bytes, total / 63, total / 63 * 0.02);
    }
    // What 20 ms of QDR carry, headers included.
    constexpr double capacity = 80e6;
    EXPECT_THAT(total, testing::AllOf(testing::Gt(0.94 * capacity), testing::Lt(capacity)));
}

TEST(Scale, AThreadThatIsSparedVainTriesStillWakesOnTime) {
    const Figures figures =
        figures_of(run_hcasim({"run", "--set", "os.wakeup=2us", "--", GUEST, "long_waits_for_descriptors"}));
    EXPECT_EQ(figures.size(), 8U);
    for (const auto& [wait, delay_ns] : figures) {
        EXPECT_NEAR(delay_ns, 2000, 50) << wait;
    }
}

// Under the stock driver, a thread is never allowed to run further ahead for its peer's silence.
TEST(Scale, RunningAheadOfASilentPeerMovesNoTime) {
    for (const char* profile : {"cx3-qdr", "cx2-qdr"}) {
        const auto figures_with = [&](const char* driver) {
            return figures_of(run_hcasim({"pair", "--profile", profile, "--set", "os.wakeup=20us", "--driver",
                                          driver, "--", GUEST, "first_write_of_a_silent_peer"}));
        };
        EXPECT_NEAR(figures_with("hcasim").at("latency_ns"), figures_with("stock").at("latency_ns"), 3)
            << profile;
    }
}

TEST(Scale, AProcessCostsTheSimulatorUnderFourMegabytesOfAddressSpace) {
    const auto size_with = [](int processes) {
        const Outcome outcome =
            run_shell("for each in $(seq " + std::to_string(processes) +
                      "); do sleep 2 & done; sleep 1; awk '/^VmSize/ { print $2 }' /proc/$PPID/status");
        return std::stol(outcome.out);
    };
    const long added_kib = size_with(101) - size_with(1);
    EXPECT_GT(added_kib, 0);
    EXPECT_LT(added_kib / 100, 1024);
}

TEST(Scale, TenThousandQueuePairsEachCarryMessages) {
    EXPECT_EQ(figures_of(run_hcasim({"run", "--", GUEST, "many_queue_pairs", "10000,20000"})).at("completed"),
              20000);
}

}  // namespace
}  // namespace hcasim::test
