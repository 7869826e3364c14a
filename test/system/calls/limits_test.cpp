// What a run does at the limits of its host, and at its own.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "test/support/guest.h"

namespace hcasim::test {
namespace {

using testing::HasSubstr;

class HostLimits : public testing::Test {
protected:
    // `limit` is in the words of ulimit.
    Outcome run_under(const std::string& limit, const Command& arguments) const {
        return run_program(
            Command{"bash", "-c", "ulimit " + limit + " && exec \"$@\"", "bash"} + hcasim_command(arguments),
            {{"TMPDIR=" + std::string(temporary_.path())}, "", ""});
    }

    void TearDown() override { EXPECT_TRUE(std::filesystem::is_empty(temporary_.path())); }

    static void expect_one_line(const Outcome& outcome, int status, const std::string& text) {
        EXPECT_EQ(outcome.status, status) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr(text));
        EXPECT_EQ(std::count(outcome.err.begin(), outcome.err.end(), '\n'), 1) << outcome;
    }

private:
    TemporaryDirectory temporary_;
};

TEST_F(HostLimits, HundredsOfProcessesFitInTheUsualOnes) {
    const Outcome outcome = run_under("-n 1024 -v 4000000", {"run", "--", CALLER, "many_processes", "400"});
    EXPECT_EQ(figures_of(outcome).at("started"), 400);
}

TEST_F(HostLimits, ThreadsNeedNoDescriptors) {
    EXPECT_EQ(figures_of(run_under("-n 64", {"run", "--", CALLER, "many_threads", "1500"})).at("started"),
              1500);
}

TEST_F(HostLimits, TooFewDescriptorsAreNamed) {
    for (const std::string limit : {"16", "32", "64"}) {
        const Outcome outcome = run_under("-n " + limit, {"run", "--", CALLER, "many_processes", "100"});
        expect_one_line(outcome, 125, "limit of " + limit + " descriptors, which `ulimit -n` sets");
    }
}

TEST_F(HostLimits, TooLittleAddressSpaceIsNamed) {
    const Outcome outcome = run_under("-v 150000", {"run", "--", CALLER, "many_processes", "2000"});
    EXPECT_EQ(outcome.status, 125) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("`ulimit -v`"));
}

TEST_F(HostLimits, ALimitOnFileSizeLeavesRoomForFewerThreads) {
    const Outcome outcome = run_under("-f 1000", {"run", "--", CALLER, "many_threads", "100"});
    EXPECT_THAT(figures_of(outcome).at("started"), testing::AllOf(testing::Gt(8), testing::Lt(100)));
    EXPECT_THAT(outcome.err, HasSubstr("could not start a thread"));
    EXPECT_THAT(outcome.err, HasSubstr("`ulimit -f`"));
    expect_one_line(run_under("-f 100", {"run", "--", "true"}), 125,
                    "102400 bytes in a file, which `ulimit -f` sets");
}

TEST_F(HostLimits, AProgramThatKillsItsGroupSparesTheSimulator) {
    const Outcome outcome = run_under("-c 0", {"run", "--", "sh", "-c", "sleep 100 & kill -KILL 0"});
    EXPECT_EQ(outcome.status, 128 + SIGKILL);
    EXPECT_THAT(outcome.err, HasSubstr("sh was killed by SIGKILL"));
}

TEST_F(HostLimits, ASleepBeyondTheLongestRunEndsIt) {
    const Outcome outcome = run_under("-c 0", {"run", "--", "sh", "-c", "sleep 60d; echo woke"});
    expect_one_line(outcome, 125, "stopped after 50 days");
    EXPECT_EQ(outcome.out, "");
}

TEST_F(HostLimits, ANodeThatDoesNotExistGetsOneLine) {
    const Outcome outcome =
        run_under("-c 0", Command{"run", "--"} + hcasim_command({"node", "5", "--", "true"}));
    expect_one_line(outcome, 125, "there is no node 5");
}

TEST(LoneServer, GetsAHint) {
    Process run(hcasim_command({"run", "--", "ib_send_lat"}));
    EXPECT_TRUE(run.wait_for_output("`hcasim pair` runs a server with its client"));
    run.signal(SIGTERM);
    EXPECT_EQ(run.wait().status, 128 + SIGTERM);
}

}  // namespace
}  // namespace hcasim::test
