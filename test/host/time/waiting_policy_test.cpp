#include "host/time/waiting_policy.h"

#include <gtest/gtest.h>

namespace hcasim::host {
namespace {

using namespace std::chrono_literals;
using protocol::Waiting;

// Returns the share of the turns in which it spun.
double take_turns(WaitingPolicy& policy, int turns, int one_slow_in) {
    int spun = 0;
    for (int turn = 0; turn < turns; ++turn) {
        const bool spins = policy.manner() == Waiting::spin;
        spun += spins ? 1 : 0;
        policy.note_turn(spins && turn % one_slow_in != 0);
    }
    return static_cast<double>(spun) / turns;
}

TEST(WaitingPolicy, SpinsOnlyWhileThatPays) {
    WaitingPolicy policy;
    EXPECT_EQ(take_turns(policy, 10'000, 10), 1);
    EXPECT_LT(take_turns(policy, 100'000, 1), 0.03);
    EXPECT_GT(take_turns(policy, 100'000, 10), 0.95);
}

TEST(WaitingPolicy, SleepsAfterASlowYieldAndLongerAfterARelapse) {
    WaitingPolicy policy;
    const WallClock::time_point start(1h);
    const auto manner_at = [&](WallTime time) {
        policy.note_time(start + time);
        return policy.manner();
    };
    policy.note_yield(start - 10us, start);
    EXPECT_EQ(manner_at(0ms), Waiting::spin);
    policy.note_yield(start - 3ms, start);
    EXPECT_EQ(manner_at(4ms), Waiting::sleep);
    EXPECT_EQ(manner_at(6ms), Waiting::spin);
    policy.note_yield(start + 7ms, start + 10ms);
    EXPECT_EQ(manner_at(29ms), Waiting::sleep);
    EXPECT_EQ(manner_at(31ms), Waiting::spin);
}

}  // namespace
}  // namespace hcasim::host
