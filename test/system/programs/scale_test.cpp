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

TEST(Scale, TenThousandQueuePairsEachCarryMessages) {
    EXPECT_EQ(figures_of(run_hcasim({"run", "--", GUEST, "many_queue_pairs", "10000,20000"})).at("completed"),
              20000);
}

}  // namespace
}  // namespace hcasim::test
