#include <gmock/gmock.h>
#include <map>

#include "hcasim/parameters.h"
#include "test/support/guest.h"
#include "test/system/digests/workloads.h"

namespace hcasim::test {
namespace {

using testing::StartsWith;

constexpr const char* advice = "If the change is meant to move times, run scripts/rewrite-digests.";

using Pinned = testing::TestWithParam<Workload>;

TEST_P(Pinned, NoTimeHasMoved) {
    const Digest digest = digest_of(stays_of(GetParam()));
    const Digest stored = GetParam().stored_digest();
    ASSERT_FALSE(stored.empty());
    ASSERT_TRUE(first_move(stored, digest).empty()) << first_move(stored, digest) << advice;
    EXPECT_EQ(to_text(digest), to_text(stored));
}

INSTANTIATE_TEST_SUITE_P(Digests, Pinned, testing::ValuesIn(workloads()), testing::PrintToStringParamName());

// Faults draw from one series of random numbers for the whole fabric, and a cable has no room for others.
std::vector<Workload> pairs_on_a_faultless_switch() {
    std::vector<Workload> pairs;
    std::copy_if(workloads().begin(), workloads().end(), std::back_inserter(pairs), [](const Workload& each) {
        return each.nodes == 2 && each.name != "loss" && each.name != "connectx2_cable";
    });
    return pairs;
}

using BesideOthers = testing::TestWithParam<Workload>;

TEST_P(BesideOthers, TheirTrafficMovesNoTime) {
    const Digest alone = digest_of(stays_of(GetParam(), {false, true}));
    ASSERT_FALSE(alone.empty());
    const std::string move = first_move(alone, digest_of(stays_of(GetParam(), {true, true})));
    EXPECT_TRUE(move.empty()) << move;
}

INSTANTIATE_TEST_SUITE_P(Digests, BesideOthers, testing::ValuesIn(pairs_on_a_faultless_switch()),
                         testing::PrintToStringParamName());

// Whether such a loop is parked, and so sees its CQE at once rather than on its next lap, depends on the
// events of all nodes. docs/time.md states this limit.
TEST(Digests, BesideOthersALoopThatNeverPausesStillSeesEachCompletionWithinALap) {
    const Time lap = config::defaults().driver.poll_empty;
    const Trace trace{1, {}, true, {}, stays_of(workloads().front(), {true, false}), {}};
    std::map<std::string, Time> landed;
    for (const TraceEvent& stay : trace.of_block("cq")) {
        landed[stay.request] = stay.ended;
    }
    std::map<int, Time> idle_since;
    int polls = 0;
    for (const TraceEvent& stay : trace.of_block("cpu")) {
        if (stay.stage == "poll") {
            ++polls;
            EXPECT_GE(stay.started, landed.at(stay.request));
            EXPECT_LE(stay.started, std::max(landed.at(stay.request), idle_since[stay.node]) + lap);
        }
        idle_since[stay.node] = std::max(idle_since[stay.node], stay.ended);
    }
    EXPECT_EQ(polls, 56);
}

std::string move_after(const std::string& assignment) {
    Workload workload = workloads().front();
    workload.options = workload.options + Command{"--set", assignment};
    return first_move(workload.stored_digest(), digest_of(stays_of(workload)));
}

TEST(Digests, NameTheStageThatIsAPicosecondLonger) {
    EXPECT_THAT(move_after("link.switch_latency=100001ps"), StartsWith("switch is the first"));
    EXPECT_THAT(move_after("driver.build_wqe=6001ps"), StartsWith("build_wqe is the first"));
    EXPECT_THAT(move_after("driver.poll_entry=25001ps"), StartsWith("poll is the first"));
    EXPECT_THAT(move_after("driver.flush=8001ps"), StartsWith("flush is the first"));
    EXPECT_THAT(move_after("pcie.write_commit=103501ps"), StartsWith("payload_write is the first"));
}

}  // namespace
}  // namespace hcasim::test
