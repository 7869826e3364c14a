#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "test/support/guest.h"

namespace hcasim::test {
namespace {

using testing::Combine;
using testing::HasSubstr;
using testing::Not;
using testing::Values;

// Runs a guest, which checks the bytes itself. `cause` is the one diagnosis that is due, if any.
Outcome expect_success(const Command& command, const std::string& cause = "") {
    Outcome outcome = run_hcasim(command);
    EXPECT_EQ(outcome.status, 0) << outcome;
    if (cause.empty()) {
        EXPECT_THAT(outcome.err, Not(HasSubstr("hcasim: [")));
    } else {
        EXPECT_THAT(outcome.err, HasSubstr("hcasim: [" + cause + "]"));
    }
    return outcome;
}

// What the program does, and the value of host.compute.
class Pinning : public testing::TestWithParam<std::tuple<std::string, std::string>> {
protected:
    static const std::string& action() { return std::get<0>(GetParam()); }
    static Command start(const std::string& subcommand) {
        return {subcommand, "--set", "host.compute=" + std::get<1>(GetParam()), "--", PINNING_GUEST};
    }
};

std::string name_of_pinning(const testing::TestParamInfo<Pinning::ParamType>& info) {
    return std::get<0>(info.param) + "_" + std::get<1>(info.param);
}

class ChangedMapping : public Pinning {};

TEST_P(ChangedMapping, DmaFollowsPrivatePages) {
    const std::set<std::string> losing{"unmapped", "mapped_over", "moved_over", "attached_over", "emptied"};
    expect_success(start("run") + Command{"changes_private", action()},
                   losing.count(action()) != 0 ? "unmapped-buffer" : "");
}

TEST_P(ChangedMapping, DmaFollowsSharedPages) {
    expect_success(start("run") + Command{"changes_shared", action()});
}

INSTANTIATE_TEST_SUITE_P(Pinning, ChangedMapping,
                         Combine(Values("read_only", "no_access", "moved_twice", "grown", "moved_in_halves",
                                        "failed_calls", "forked", "unmapped", "mapped_over", "moved_over",
                                        "attached_over", "emptied"),
                                 Values("counted", "free")),
                         name_of_pinning);

class LostMapping : public Pinning {};

TEST_P(LostMapping, DmaKeepsToTheOldPages) {
    expect_success(start("run") + Command{action()}, "unmapped-buffer");
}

INSTANTIATE_TEST_SUITE_P(Pinning, LostMapping,
                         Combine(Values("shrinks_mapping", "shrinks_heap", "unmaps_file_for_a_while"),
                                 Values("counted", "free")),
                         name_of_pinning);

class CutFile : public Pinning {};

TEST_P(CutFile, DmaIsSaidToBeLost) {
    expect_success(start("run") + Command{"cuts_file", action()}, "unreachable-memory");
}

INSTANTIATE_TEST_SUITE_P(Pinning, CutFile,
                         Combine(Values("truncate", "punch", "remove", "by_path"), Values("counted")),
                         name_of_pinning);

class SecondMapping : public Pinning {};

TEST_P(SecondMapping, ShowsAWriteWhenItArrives) {
    const std::int64_t latency =
        figures_of(expect_success(start("pair") + Command{action()})).at("latency_ns");
    EXPECT_GT(latency, 500);
    EXPECT_LT(latency, 3000);
}

INSTANTIATE_TEST_SUITE_P(Pinning, SecondMapping,
                         Combine(Values("spins_on_second_mapping", "spins_after_unmapping", "child_spins",
                                        "outlives_parent"),
                                 Values("counted", "free")),
                         name_of_pinning);
INSTANTIATE_TEST_SUITE_P(PinningWhileComputing, SecondMapping,
                         Combine(Values("computes_beside_second_mapping"), Values("counted")),
                         name_of_pinning);

TEST(PinningAcrossFork, TheParentKeepsThePages) {
    expect_success({"run", "--", PINNING_GUEST, "child_keeps_its_copy"});
}

TEST(PinningOnTheRealClock, DmaFollowsMovedPages) {
    for (const char* memory : {"changes_private", "changes_shared"}) {
        expect_success({"run", "--clock", "real", "--", PINNING_GUEST, memory, "moved_twice"});
    }
}

TEST(Strict, LetsASenderFillARing) {
    expect_success({"run", "--strict", "--", PINNING_GUEST, "fills_ring"});
}

TEST(Strict, CatchesOneByteTooManyInThatRing) {
    const Outcome outcome = run_hcasim({"run", "--strict", "--", PINNING_GUEST, "fills_ring", "overrunning"});
    EXPECT_EQ(outcome.status, 125);
    EXPECT_THAT(outcome.err, HasSubstr("[buffer-reused]"));
}

TEST(Strict, KnowsTheAdaptersOwnWritesThroughAnyRegion) {
    expect_success({"run", "--strict", "--", PINNING_GUEST, "forwards_through_two_regions"});
}

TEST(Strict, ForgetsTheBuffersOfAQpThatWasReset) {
    expect_success({"run", "--strict", "--", PINNING_GUEST, "resets_with_send_outstanding"});
}

TEST(Strict, TakesAnAnswerForALostAcknowledgement) {
    expect_success({"pair", "--strict", "--fault", "drop=0.05", "--", PINNING_GUEST, "reuses_after_answer"});
}

TEST(Strict, PassesRsocketsThatVerifyTheirData) {
    for (const std::string program : {"rstream", "riostream"}) {
        // These sizes wrap the ring of 128 KiB several times, at ever different places.
        for (const char* size : {"700 -C 400", "5000 -C 100", "200000 -C 3"}) {
            const std::string line = program + " -T v -I 1 -S " + size;
            const Outcome outcome =
                expect_success({"pair", "--strict", "--server", line, "--client", line + " -s {server}"});
            EXPECT_THAT(outcome.out, HasSubstr("custom"));
        }
    }
}

}  // namespace
}  // namespace hcasim::test
