#include <sys/stat.h>

#include <csignal>

#include "test/system/diagnoses/mistaken.h"

namespace hcasim::test {
namespace {

Outcome run_alone(const std::string& name, const Command& options = {}) {
    return run_hcasim(Command{"run"} + options + Command{"--", MISTAKEN, name});
}

TEST(Hangs, BothEndsPollACqThatNothingCanFill) {
    const Outcome outcome = run_mistaken("both_poll");
    EXPECT_EQ(outcome.status, 124);
    EXPECT_EQ(outcome.err,
              "hcasim: hang: no thread can ever go on\n"
              "hcasim:   mistaken on node 0 polls CQ 0x80, which is empty\n"
              "hcasim:   mistaken on node 1 polls CQ 0x80, which is empty\n");
}

TEST(Hangs, ASpinOnMemory) {
    const Outcome outcome = run_mistaken("spins_on_memory");
    EXPECT_EQ(outcome.status, 124) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("on node 1 spins on memory"));
    EXPECT_THAT(outcome.err, testing::ContainsRegex("on node 0 waits on descriptor [0-9]+ .socket."));
}

TEST(Hangs, ADeadlockBelowAShell) {
    const Outcome outcome = run_shell(MISTAKEN " deadlock; true");
    EXPECT_EQ(outcome.status, 124) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("sh on node 0 waits for a child"));
    EXPECT_THAT(outcome.err, HasSubstr("thread 2 of mistaken on node 0 waits for a lock"));
}

TEST(Hangs, ALoopThatGivesUpIsNone) {
    for (const char* name : {"gives_up_polling", "polls_with_a_deadline"}) {
        const Outcome outcome = run_alone(name);
        EXPECT_EQ(outcome.status, 0) << outcome;
    }
}

TEST(Hangs, TheTimeLimitCatchesTheRest) {
    const Outcome outcome = run_alone("naps_between_polls", {"--time-limit", "3s"});
    EXPECT_EQ(outcome.status, 124);
    EXPECT_EQ(outcome.err,
              "hcasim: stopped at the time limit, 3 s of simulated time\n"
              "hcasim:   mistaken on node 0 sleeps\n");
    EXPECT_EQ(run_shell("sleep 2", {"--time-limit", "3s"}).status, 0);
}

TEST(Hangs, WaitingOnPurposeIsNone) {
    const TemporaryDirectory directory;
    const std::string input = directory.path() + "/input";
    ASSERT_EQ(mkfifo(input.c_str(), 0600), 0);
    const std::vector<Command> commands = {
        hcasim_command({"run", "--", "sleep", "infinity"}),
        hcasim_command({"run", "--", MISTAKEN, "listens"}),
        hcasim_command({"run", "--", MISTAKEN, "listens", "poll"}),
        hcasim_command({"run", "--", "rping", "-s"}),
        hcasim_command({"run", "--no-hang-check", "--", MISTAKEN, "deadlock"}),
        {"sh", "-c", R"(exec hcasim run -- cat <>"$0")", input},
    };
    std::vector<std::unique_ptr<Process>> runs;
    runs.reserve(commands.size());
    for (const Command& command : commands) {
        runs.push_back(std::make_unique<Process>(command));
    }
    // By the time that two real hangs have been found, these would have been as well.
    ASSERT_EQ(run_alone("deadlock").status, 124);
    ASSERT_EQ(run_alone("deadlock").status, 124);
    for (const auto& run : runs) {
        run->signal(SIGTERM);
        const Outcome outcome = run->wait();
        EXPECT_EQ(outcome.status, 128 + SIGTERM) << outcome;
    }
}

}  // namespace
}  // namespace hcasim::test
