// However a run ends, it says so, and leaves no process and no file.
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

class Ending : public testing::Test {
protected:
    Ending() { options_.environment = {"TMPDIR=" + files_.path()}; }

    // Every process of the run has our TMPDIR in its environment.
    std::vector<pid_t> processes(const std::string& name = "") const {
        std::vector<pid_t> found;
        for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
            std::ostringstream environment;
            environment << std::ifstream(entry.path() / "environ").rdbuf();
            std::string command;
            std::ifstream(entry.path() / "comm") >> command;
            if (environment.str().find(files_.path()) != std::string::npos &&
                (name.empty() || command == name)) {
                found.push_back(std::atoi(entry.path().filename().c_str()));
            }
        }
        return found;
    }

    Outcome disturb(const std::function<void(const Process&)>& disturbance) const {
        Process run(hcasim_command({"pair", "--", GUEST, "endless_traffic"}), options_);
        EXPECT_TRUE(run.wait_for_output("pid"));
        EXPECT_EQ(files_.entries().size(), 1);
        disturbance(run);
        // Waiting for the run would also kill its process group, and hide what it left.
        for (int tries = 0; tries < 3000 && !processes().empty(); ++tries) {
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
        EXPECT_THAT(processes(), testing::IsEmpty());
        return run.wait();
    }

    void TearDown() override { EXPECT_THAT(files_.entries(), testing::IsEmpty()); }

    TemporaryDirectory files_;
    RunOptions options_;
};

TEST_F(Ending, ByControlC) {
    const Outcome outcome = disturb([](const Process& run) { run.signal_group(SIGINT); });
    EXPECT_EQ(outcome.status, 130);
    EXPECT_THAT(outcome.err, HasSubstr("stopped by SIGINT"));
}

TEST_F(Ending, ByKillingHcasim) {
    EXPECT_THAT(disturb([](const Process& run) { run.signal(SIGKILL); }).err,
                HasSubstr("the run was killed"));
}

TEST_F(Ending, ByKillingTheSimulator) {
    const Outcome outcome = disturb([this](const Process& run) {
        for (const pid_t pid : processes("hcasim")) {
            kill(pid, pid == run.pid() ? 0 : SIGKILL);
        }
    });
    EXPECT_EQ(outcome.status, 125);
    EXPECT_THAT(outcome.err, HasSubstr("the simulator was killed by SIGKILL"));
}

TEST_F(Ending, ByKillingOneEnd) {
    const Outcome outcome = disturb([this](const Process&) { kill(processes("guest").at(0), SIGKILL); });
    EXPECT_EQ(outcome.status, 128 + SIGKILL);
    EXPECT_THAT(outcome.err, HasSubstr("was killed by SIGKILL"));
}

TEST_F(Ending, ByACrashOfEitherEnd) {
    for (const std::string end : {"server", "client"}) {
        RunOptions options = options_;
        options.environment.push_back("CRASHING_END=" + end);
        const Outcome outcome = run_hcasim({"pair", "--", GUEST, "crash"}, options);
        EXPECT_EQ(outcome.status, 128 + SIGSEGV);
        EXPECT_THAT(outcome.err, HasSubstr("the " + end + " was killed by SIGSEGV"));
    }
}

TEST_F(Ending, WhenTimeIsUpIsASuccessAndFlushes) {
    const Outcome outcome = run_hcasim({"pair", "--for", "20ms", "--", GUEST, "endless_traffic"}, options_);
    EXPECT_EQ(figures_of(outcome).count("unflushed"), 1);
}

TEST_F(Ending, TakesADaemonWithIt) {
    const Outcome outcome = run_hcasim({"run", "--", "sh", "-c", "setsid sleep 1d & exit 9"}, options_);
    EXPECT_EQ(outcome.status, 9);
    EXPECT_THAT(processes(), testing::IsEmpty());
}

TEST_F(Ending, BeforeItBegan) {
    EXPECT_EQ(run_hcasim({"run", "--", "no-such-program"}, options_).status, 127);
    EXPECT_EQ(run_hcasim({"run", "--", "/etc/passwd"}, options_).status, 126);
}

TEST(Caveats, NameAProgramThatEscaped) {
    const Outcome outcome = run_shell(GUEST_STATIC "; echo after");
    EXPECT_EQ(outcome.out, "static\nafter\n");
    EXPECT_THAT(outcome.err, HasSubstr("guest_static escaped the simulation"));
}

TEST(Caveats, SayWhenTheAdapterWasIdle) {
    const Outcome tolerated = run_hcasim({"run", "--", "true"});
    EXPECT_EQ(tolerated.status, 0);
    EXPECT_EQ(tolerated.err, "hcasim: nothing went through the adapter\n");
    EXPECT_EQ(run_hcasim({"run", "--expect-traffic", "--", "true"}).status, 125);
    EXPECT_EQ(run_hcasim({"run", "--expect-traffic", "--", GUEST, "loopback"}).status, 0);
}

TEST(Caveats, SayWhenTimeWentOnWithoutAThread) {
    // The loop is ended from outside. Had a neighbour ended it, it would count as an exact wait.
    const TemporaryDirectory directory;
    Process run(hcasim_command(
        {"run", "--", "sh", "-c",
         "(sleep 0.1; echo slept; sleep 1000) & until [ -e " + directory.path() + "/done ]; do :; done"}));
    ASSERT_TRUE(run.wait_for_output("slept"));
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    std::ofstream(directory.path() + "/done").close();
    const Outcome outcome = run.wait();
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("this run was not exact"));
}

}  // namespace
}  // namespace hcasim::test
