// Whatever a loop does, it sees a write or another thread's store within one lap.
#include "test/system/counting/common.h"

namespace hcasim::test {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::Le;

// Each bound is one lap and the way out of the loop, by the instructions that a compiler makes of it.
struct Shape {
    const char* name;
    std::int64_t optimised_ns;
    std::int64_t unoptimised_ns;
};

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
    return stream << shape.name;
}

const Shape shapes[] = {{"plain", 3, 10},
                        {"pausing", 8, 15},
                        {"fenced", 12, 20},
                        {"counting", 4, 12},
                        {"counting_in_a_float", 8, 15},
                        {"bounded", 8, 25},
                        {"then_sleeping", 5, 12},
                        {"backing_off", 100, 125},
                        {"clock_deadline", 35, 45},
                        {"calendar_deadline", 35, 45},
                        {"counter_deadline", 18, 30},
                        {"occasional_deadline", 35, 50},
                        {"acquiring", 3, 10},
                        {"adding_nothing", 20, 25},
                        {"swapping", 20, 25},
                        {"under_mutex", 60, 120},
                        {"under_spin_lock", 25, 35},
                        {"polling", 22, 35},
                        {"polling_and_counting", 22, 35},
                        {"polling_with_deadline", 50, 65},
                        {"yielding", 210, 220},
                        {"polling_descriptors", 215, 225},
                        {"scanning_4", 10, 35},
                        {"scanning_64", 130, 450},
                        {"scanning_1024", 2000, 7000},
                        {"searching", 50, 55},
                        {"comparing", 20, 25}};

Figures wait_with(const char* program, const std::string& shape, const Command& how) {
    RunOptions options;
    options.environment = {"SHAPE=" + shape};
    return exact_figures(Command{how[0], "--", program, how[1]}, options);
}

using EachShape = testing::TestWithParam<Shape>;

TEST_P(EachShape, SeesAWriteWithinALap) {
    for (const auto& [program, bound] :
         {std::pair{SHAPES_O2, GetParam().optimised_ns}, {SHAPES_O0, GetParam().unoptimised_ns}}) {
        const std::int64_t earliest = wait_with(program, "plain", {"pair", "write"}).at("least_ns");
        const Figures delays = wait_with(program, GetParam().name, {"pair", "write"});
        EXPECT_GE(delays.at("least_ns"), earliest - 3) << program;
        EXPECT_LE(delays.at("most_ns"), earliest + bound) << program;
    }
}

// The clock that the storer reads takes 20 ns, and its store arrives within twice host.cache_transfer.
TEST_P(EachShape, SeesAnotherThreadsStoreWithinALap) {
    for (const auto& [program, bound] :
         {std::pair{SHAPES_O2, GetParam().optimised_ns}, {SHAPES_O0, GetParam().unoptimised_ns}}) {
        const Figures delays = wait_with(program, GetParam().name, {"run", "store"});
        EXPECT_GE(delays.at("least_ns"), 0) << program;
        EXPECT_LE(delays.at("most_ns"), 130 + bound) << program;
    }
}

INSTANTIATE_TEST_SUITE_P(Waits, EachShape, testing::ValuesIn(shapes), testing::PrintToStringParamName());

TEST(Waits, TenSecondsEndWhenTheStoreComes) {
    for (const char* shape : {"plain", "scanning_64", "under_mutex", "clock_deadline", "polling",
                              "polling_and_counting", "polling_with_deadline", "yielding"}) {
        EXPECT_THAT(wait_with(SHAPES_O2, shape, {"run", "ten_seconds"}).at("late_ns"), AllOf(Ge(0), Le(400)))
            << shape;
    }
}

TEST(Waits, AParkedLoopStillShowsEveryMomentOfItsLap) {
    EXPECT_LT(counted_case({"quiet_moment"}).at("longest_ns"), 2000);
}

TEST(Waits, LoopsThatTakeLocksDoNotKeepEachOtherAwake) {
    EXPECT_NEAR(counted_case({"locking_waiters", "3"}).at("took_ns"), 10'000'000'000, 50'000);
}

TEST(Waits, AnotherProcessesStoreIsSeenAtOnce) {
    EXPECT_THAT(counted_case({"shared_memory"}).at("late_ns"), AllOf(Ge(0), Le(150)));
}

TEST(Waits, ALoopThatComputesBetweenLooksSeesAWriteWithinALap) {
    // A write takes just over 1 us with its contexts cached, and a lap is 2 us at most.
    EXPECT_THAT(exact_figures({"pair", "--", COUNTED_GUEST, "rare_looks"}).at("delay_ns"),
                AllOf(Ge(1000), Le(5000)));
}

TEST(Waits, ACacheLineArrivesWhole) {
    EXPECT_EQ(exact_figures({"pair", "--", COUNTED_GUEST, "whole_lines"}).at("changes"), 300);
}

TEST(Waits, DelaysThatLeapStayCloseToTheirDeadlines) {
    EXPECT_THAT(counted_case({"delays", "4000"}).at("took_ns"), AllOf(Ge(20'000'000), Le(20'600'000)));
    EXPECT_THAT(counted_case({"delays", "20000000"}).at("took_ns"), AllOf(Ge(20'000'000), Le(20'040'000)));
}

TEST(Waits, CountedPollsAreAllMade) {
    EXPECT_THAT(counted_case({"empty_polls", "110000"}).at("took_ns") / 110'000.0, AllOf(Ge(12), Le(15)));
}

TEST(Waits, ALoopThatGivesUpAfterItHasLeaptIsPointedOut) {
    EXPECT_THAT(run_hcasim({"run", "--", COUNTED_GUEST, "empty_polls", "1005000"}).err,
                AllOf(HasSubstr("not exact"), HasSubstr("passes were skipped")));
}

}  // namespace
}  // namespace hcasim::test
