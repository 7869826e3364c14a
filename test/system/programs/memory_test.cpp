#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

TEST(Memory, PinnedPagesOutliveTheirMapping) {
    EXPECT_EQ(figures_of(run_hcasim({"run", "--", GUEST, "remap"})),
              (Figures{{"new_mapping", 0}, {"written_to_pinned_page", 42}, {"kept_in_pinned_page", 43}}));
    EXPECT_EQ(figures_of(run_hcasim({"run", "--", GUEST, "free_and_malloc"})).at("new_mapping"), 0);
}

TEST(Memory, TheLargestCqWorks) {
    EXPECT_EQ(figures_of(run_hcasim({"run", "--", GUEST, "largest_cq"})).at("entries"), 4194303);
}

TEST(Memory, GarbageInASendQueueGivesErrorCompletions) {
    // A few of the 40 happen to be valid, as a NOP is.
    EXPECT_GE(figures_of(run_hcasim({"run", "--", GUEST, "garbage_wqes"})).at("errors"), 30);
}

TEST(Memory, StaysFlatOverARunTenTimesAsLong) {
    const auto peak_of = [](const char* iterations) {
        const Outcome outcome = run_hcasim({"pair", "--", "ibv_rc_pingpong", "-s", "64", "-n", iterations});
        EXPECT_EQ(outcome.status, 0) << outcome;
        return outcome.peak_memory_kib;
    };
    EXPECT_LT(peak_of("30000"), peak_of("3000") + 1024);
}

}  // namespace
}  // namespace hcasim::test
