// Runs the same cases natively and under hcasim, and compares what each system call returned.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <regex>
#include <set>

#include "test/support/guest.h"

namespace hcasim::test {
namespace {

using testing::HasSubstr;

const std::vector<std::string> call_cases = {
    "reads",          "writes",   "streams",  "datagrams",    "splices",     "passed_files", "polls",
    "selects",        "epolls",   "sleeps",   "futexes",      "locks",       "system_v",     "posix_queues",
    "file_watches",   "clocks",   "alarms",   "posix_timers", "cpu_timers",  "timer_files",  "signal_state",
    "signal_sending", "restarts", "children", "new_clone",    "execs",       "credentials",  "descriptors",
    "paths",          "mappings", "identity", "numa",         "cancellation"};

std::string transcript_of(const Command& command) {
    const Outcome outcome = run_program(command);
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome.out;
}

class SystemCalls : public testing::TestWithParam<std::string> {};

TEST_P(SystemCalls, BehaveAsNatively) {
    const std::string native = transcript_of({CALLER, GetParam()});
    // A container may forbid what hcasim serves by itself.
    const bool may_be_forbidden = GetParam() == "numa" || GetParam() == "new_clone";
    if (may_be_forbidden && std::regex_search(native, std::regex("= (EPERM|ENOSYS)"))) {
        GTEST_SKIP() << "the host refuses these calls";
    }
    ASSERT_NE(native, "");
    EXPECT_EQ(transcript_of(hcasim_command({"run", "--", CALLER, GetParam()})), native) << "trapped";
    EXPECT_EQ(transcript_of(hcasim_command({"run", "--", CALLER, GetParam(), "counted"})), native)
        << "counted";
    EXPECT_EQ(transcript_of(hcasim_command({"run", "--clock", "real", "--", CALLER, GetParam()})), native)
        << "on the real clock";
}

INSTANTIATE_TEST_SUITE_P(Of, SystemCalls, testing::ValuesIn(call_cases),
                         [](const auto& info) { return info.param; });

TEST(CallTable, HasACaseForEachCallAndForAnErrorOfIt) {
    const std::set<std::string> infallible = {"alarm", "brk", "exit", "exit_group", "fork", "sched_yield"};
    std::string transcripts = "\n" + transcript_of(hcasim_command({"run", "--", CALLER, "unsupported"}));
    for (const std::string& name : call_cases) {
        transcripts += transcript_of(hcasim_command({"run", "--", CALLER, name}));
    }
    std::set<std::string> made;
    std::set<std::string> failed;
    std::istringstream lines(transcripts);
    for (std::string line; std::getline(lines, line);) {
        (line.find(") = E") != std::string::npos ? failed : made).insert(line.substr(0, line.find('(')));
    }
    std::ifstream table(CALL_TABLE);
    int rows = 0;
    for (std::string word; table >> word;) {
        if (word.rfind("SYS_", 0) == 0 && word.back() == ':') {
            const std::string name = word.substr(4, word.size() - 5);
            EXPECT_EQ((infallible.count(name) != 0 ? made : failed).count(name), 1U) << name;
            ++rows;
        }
    }
    EXPECT_GT(rows, 100);
}

TEST(CallTable, RefusesWhatItCannotSimulate) {
    EXPECT_EQ(transcript_of(hcasim_command({"run", "--", CALLER, "unsupported"})),
              "io_uring_setup(0) = ENOSYS\nfutex_waitv(nullptr) = ENOSYS\n"
              "settimeofday(nullptr, nullptr) = EPERM\nclock_settime(CLOCK_MONOTONIC, &brief) = EPERM\n"
              "prctl(PR_SET_TSC, PR_TSC_ENABLE) = EINVAL\n");
}

TEST(Cancellation, EndsTheWaitsOfVerbs) {
    const Figures all{{"ibv_get_async_event", 1}, {"ibv_get_cq_event", 1}, {"rdma_get_cm_event", 1}};
    for (const Command& way : {Command{}, {"--set", "host.compute=free"}, {"--clock", "real"}}) {
        EXPECT_EQ(
            figures_of(run_hcasim(Command{"run"} + way + Command{"--", CALLER, "cancellation_in_verbs"})),
            all);
    }
}

TEST(InstrumentedPrograms, RunAsNatively) {
    const TemporaryDirectory directory;
    for (const char* program : {PROFILED, RACE_CHECKED}) {
        const Outcome outcome = run_hcasim({"run", "--", program}, {{}, directory.path(), ""});
        EXPECT_EQ(outcome.status, 0) << outcome;
        EXPECT_THAT(outcome.err, Not(HasSubstr("Sanitizer")));
    }
}

TEST(FileWatches, WakeWhenTheFileChanges) {
    EXPECT_NEAR(figures_of(run_hcasim({"run", "--", CALLER, "watcher_wakes"})).at("waited_us"), 5050, 50);
}

TEST(EventFiles, AreNeverWritableAndGiveAnEdgeForEachEvent) {
    const Figures expected{{"ready_at_first", 0}, {"edges", 3}, {"events", 3}};
    EXPECT_EQ(figures_of(run_hcasim({"run", "--", CALLER, "event_edges"})), expected);
}

TEST(EventFiles, LiveOnWhileACallWaitsForThem) {
    EXPECT_EQ(figures_of(run_hcasim({"run", "--", CALLER, "closed_while_awaited"})).at("read"), 8);
}

TEST(DeviceFiles, LiveOnWhileTheirPagesAreMapped) {
    for (const char* driver : {"hcasim", "stock"}) {
        const Outcome outcome = run_hcasim({"run", "--driver", driver, "--", CALLER, "closed_while_mapped"});
        EXPECT_EQ(outcome.status, 0) << outcome;
    }
}

TEST(Calendar, StartsWhereTheUserSays) {
    const auto shown = [](const std::string& date) {
        return run_hcasim({"run", "--date", date, "--", "date", "-u", "+%FT%T %s"});
    };
    EXPECT_THAT(run_hcasim({"run", "--", "date", "-u", "+%F"}).out, HasSubstr("2036-01-01"));
    EXPECT_THAT(shown("2028-02-29").out, HasSubstr("2028-02-29T00:00:00"));
    EXPECT_THAT(shown("1999-12-31T23:59:58").out, HasSubstr("1999-12-31T23:59:58"));
    const std::time_t before = std::time(nullptr);
    const long now = std::stol(shown("now").out.substr(20));
    EXPECT_TRUE(now >= before && now <= std::time(nullptr) + 1) << now;
    EXPECT_THAT(run_hcasim({"run", "--date", "now", "--fault", "drop=0.1", "--", "false"}).err,
                HasSubstr("--date 20"));
    for (const char* wrong : {"2027-02-29", "tomorrow", "2030-01-01x", "1970-01-01", ""}) {
        EXPECT_THAT(shown(wrong).err, HasSubstr("hcasim: --date")) << wrong;
    }
}

}  // namespace
}  // namespace hcasim::test
