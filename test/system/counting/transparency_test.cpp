// A counted program computes what it computes natively.
#include <csignal>

#include "test/system/counting/common.h"

namespace hcasim::test {
namespace {

Figures native_case(const Command& words) {
    return figures_of(run_program(Command{COUNTED_GUEST} + words));
}

using EachProgram = testing::TestWithParam<std::string>;

TEST_P(EachProgram, GivesTheNativeResultAndStaysCounted) {
    const Command words = {GetParam(), TIMES_2 " " TIMES_3};
    const Figures native = native_case(words);
    ASSERT_FALSE(native.empty());
    EXPECT_EQ(counted_case(words), native);
}

INSTANTIATE_TEST_SUITE_P(Transparency, EachProgram,
                         testing::Values("exceptions", "long_jumps", "backtraces", "fibres", "forks",
                                         "cancellation", "earlier_threads", "repaired_faults",
                                         "emulated_instructions", "escapes_from_faults", "timer_signals",
                                         "masks", "patched_library", "writable_code", "code_mapped_twice",
                                         "reloaded_libraries", "much_code"),
                         name_after_line);

TEST(Transparency, RandomInstructionsLeaveTheSameState) {
    for (const char* seed : {"1", "2"}) {
        const Figures native = native_case({"random_code", seed});
        const Figures counted = counted_case({"random_code", seed});
        EXPECT_GT(native.at("ran_to_the_end"), 400);
        for (const auto& [program, state] : native) {
            ASSERT_EQ(counted.at(program), state) << program << " of seed " << seed;
        }
    }
}

TEST(Transparency, AFaultWithoutAHandlerEndsTheProgram) {
    EXPECT_EQ(run_shell("ulimit -c 0; exec '" COUNTED_GUEST "' unhandled_fault").status, 128 + SIGSEGV);
}

TEST(Transparency, WhatCannotBeCountedRunsNativelyAndSaysSo) {
    for (const auto& [name, cause] :
         {std::pair{"endless_rewriting", "keeps rewriting its code"}, {"other_segment", "uses %gs"}}) {
        const Outcome outcome = run_hcasim({"run", "--", COUNTED_GUEST, name});
        EXPECT_EQ(figures_of(outcome), native_case({name}));
        EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("not exact"), HasSubstr(cause)));
    }
}

TEST(Transparency, AProgramWithNoRoomForCopiesRunsNativelyAndSaysSo) {
    const Outcome outcome = run_shell("ulimit -v 200000; exec '" COUNTED_GUEST "' hashing 1");
    EXPECT_EQ(figures_of(outcome).at("result"), native_case({"hashing", "1"}).at("result"));
    EXPECT_THAT(outcome.err, HasSubstr("was refused memory"));
}

}  // namespace
}  // namespace hcasim::test
