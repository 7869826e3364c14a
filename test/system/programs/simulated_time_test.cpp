// What waits, spins and clocks come to in simulated time.
#include <infiniband/verbs.h>

#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

Figures run_case(const std::string& name, const std::string& argument = "") {
    return figures_of(run_hcasim({"run", "--", GUEST, name, argument}));
}

Figures pair_case(const std::string& name) {
    return figures_of(run_hcasim({"pair", "--", GUEST, name}));
}

TEST(SimulatedTime, ASleepMovesTheClockAndNoMore) {
    EXPECT_EQ(run_shell("a=$(date +%s); sleep 100000; echo $(($(date +%s) - a))").out, "100000\n");
}

TEST(SimulatedTime, TimersAndTimeoutsEndOnTime) {
    const Figures figures = run_case("timers");
    const Figures expected = {{"alarm_us", 3'000'000},
                              {"itimer_us", 50'000},
                              {"restarted_us", 2'000'000},
                              {"posix_timer_us", 700},
                              {"poll_us", 250'000},
                              {"condition_us", 3'600'000'000},
                              {"system_v_us", 100'000'022},
                              {"priority_lock_us", 200'000'002},
                              {"cancel_us", 500}};
    for (const auto& [name, microseconds] : expected) {
        EXPECT_NEAR(figures.at(name), microseconds + 2, 3) << name;
    }
}

TEST(SimulatedTime, ALoopbackSendTakesAFewMicroseconds) {
    EXPECT_THAT(run_case("loopback").at("latency_ns"), testing::AllOf(testing::Gt(1000), testing::Lt(8000)));
}

TEST(SimulatedTime, ASleepingWorkerPaysForItsWakeupAndASpinningOneDoesNot) {
    const std::int64_t spinning = run_case("flag").at("round_ns");
    EXPECT_NEAR(run_case("spinlock").at("round_ns"), spinning, 100);
    // Now and then the one finds the mutex taken by the other.
    EXPECT_NEAR(run_case("polled_mutex").at("round_ns"), spinning, 1000);
    EXPECT_NEAR(run_case("yield").at("round_ns"), spinning, 400);
    EXPECT_NEAR(run_case("semaphore").at("round_ns"), spinning + 1330, 500);
    EXPECT_NEAR(run_case("condition_variable").at("round_ns"), spinning + 1330, 500);
}

TEST(SimulatedTime, EpollWakesForACompletionAndOtherwiseTimesOut) {
    const Figures figures = run_case("epoll");
    EXPECT_LT(figures.at("round_ns"), 20'000);
    EXPECT_NEAR(figures.at("timeout_ns"), 1'000'000'000, 1000);
}

TEST(SimulatedTime, APollLoopMeetsItsDeadline) {
    const Figures figures = pair_case("poll_with_timeout");
    EXPECT_NEAR(figures.at("short_ns"), 50'000, 1000);
    EXPECT_NEAR(figures.at("long_ns"), 2'000'000'000, 1'000'000);
}

TEST(SimulatedTime, CountedPollsCostWhatPollsCost) {
    const Outcome outcome = run_hcasim({"run", "--set", "host.compute=free", "--set",
                                        "driver.poll_empty=30ns", "--", GUEST, "counted_polls"});
    EXPECT_EQ(figures_of(outcome).at("poll_ns"), 30);
}

TEST(SimulatedTime, AGapCanBeChargedBetweenVerbs) {
    const Outcome outcome = run_hcasim({"run", "--set", "driver.poll_empty=30ns", "--set",
                                        "host.call_gap=2us", "--", GUEST, "counted_polls"});
    EXPECT_EQ(figures_of(outcome).at("poll_ns"), 2030);
}

Outcome run_free(const std::string& how, const std::string& name) {
    return run_hcasim({how, "--set", "host.compute=free", "--", GUEST, name});
}

TEST(FreeComputing, SpinsThatScanOrCountEndWhenAPlainOneDoesButAreGuessed) {
    const Outcome plain = run_free("pair", "plain_spin");
    EXPECT_LT(figures_of(plain).at("round_ns"), 4000);
    EXPECT_THAT(plain.err, Not(HasSubstr("not exact")));
    for (const char* name : {"scanning_spin", "counting_spin"}) {
        const Outcome guessed = run_free("pair", name);
        EXPECT_NEAR(figures_of(guessed).at("round_ns"), figures_of(plain).at("round_ns"), 20);
        EXPECT_THAT(guessed.err, HasSubstr("the end of a wait in it was guessed"));
    }
}

TEST(FreeComputing, ASpinIsNotParkedWhileItHoldsALock) {
    EXPECT_LT(figures_of(run_free("run", "spinlock")).at("round_ns"), 20'000);
}

TEST(FreeComputing, ASilentThreadSeesWholeWords) {
    EXPECT_EQ(figures_of(run_free("pair", "whole_words")).at("torn"), 0);
}

TEST(FreeComputing, AFaultInASpinIsTheProgramsOwn) {
    EXPECT_EQ(figures_of(run_free("pair", "spin_that_faults")), figures_of(run_free("pair", "plain_spin")));
}

TEST(FreeComputing, CausesNoTimeoutButIsPointedOut) {
    const Outcome outcome = run_free("pair", "long_computation");
    EXPECT_LT(figures_of(outcome).at("waited_ns"), 20'000);
    EXPECT_THAT(outcome.err, HasSubstr("computed for about"));
}

TEST(FreeComputing, InShortBurstsIsPointedOutToo) {
    EXPECT_THAT(run_free("run", "short_computations").err, HasSubstr("computed for about"));
}

TEST(SimulatedTime, ACompletionIsThereAfterTenMicrosecondsAndNotBefore) {
    EXPECT_EQ(run_case("wait_then_poll_once"),
              (Figures{{"at_once", 0}, {"after_spin", 1}, {"after_sleep", 1}}));
}

TEST(SimulatedTime, TheAdapterDoesNotSeeAReceiveFromTheFuture) {
    EXPECT_EQ(run_case("late_receive", "0").at("status"), IBV_WC_SUCCESS);
    EXPECT_EQ(run_case("late_receive", "2000").at("status"), IBV_WC_RNR_RETRY_EXC_ERR);
}

TEST(SimulatedTime, ChildrenShareTheClock) {
    const Figures figures = run_case("fork_and_system");
    EXPECT_NEAR(figures.at("system_us"), 2'000'000, 500);
    EXPECT_GT(figures.at("child_cycles"), 2400);
}

TEST(SimulatedTime, TheRealClockKeepsTheCalendar) {
    const Outcome outcome = run_shell("echo now $(date +%s)", {"--clock", "real"});
    EXPECT_NEAR(figures_of(outcome).at("now"), std::time(nullptr), 100);
    const Outcome pingpong =
        run_hcasim({"pair", "--clock", "real", "--", "ibv_rc_pingpong", "-c", "-e", "-n", "50"});
    EXPECT_THAT(pingpong.out, HasSubstr("50 iters in")) << pingpong;
}

}  // namespace
}  // namespace hcasim::test
