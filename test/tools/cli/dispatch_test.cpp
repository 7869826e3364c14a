// Checks what the command line asks of the host. The end-to-end tests check what the host then does.
#include "tools/cli/dispatch.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "hcasim/profile.h"
#include "host/launch/run.h"
#include "test/support/process.h"
#include "test/support/trace.h"

namespace hcasim {
namespace {

constexpr int status_of_the_program = 42;

struct Asked {
    std::optional<host::RunPlan> plan;
    int node = -1;
    host::Command node_command;
} asked;

}  // namespace

int host::run(const RunPlan& plan) {
    asked.plan = plan;
    return status_of_the_program;
}

int host::exec_on_node(int node, const Command& command, const std::string& /*fabric_name*/) {
    asked.node = node;
    asked.node_command = command;
    return status_of_the_program;
}

namespace cli {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

test::Outcome type(Words words) {
    words.insert(words.begin(), "hcasim");
    asked = {};
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    test::Outcome outcome;
    outcome.status = dispatch(words);
    outcome.out = testing::internal::GetCapturedStdout();
    outcome.err = testing::internal::GetCapturedStderr();
    return outcome;
}

host::RunPlan plan_of(const Words& words) {
    const test::Outcome outcome = type(words);
    EXPECT_EQ(outcome.status, status_of_the_program) << outcome;
    return asked.plan.value();
}

TEST(CommandLine, RunHasPlainDefaults) {
    const host::RunPlan plan = plan_of({"run", "--", "ibv_devinfo", "-v"});
    EXPECT_THAT(plan.command, ElementsAre("ibv_devinfo", "-v"));
    EXPECT_EQ(plan.nodes, 2);
    EXPECT_FALSE(plan.stock_driver || plan.real_clock || plan.expected_traffic);
    EXPECT_FALSE(plan.duration || plan.client || plan.make_recorder);
}

TEST(CommandLine, EveryOptionReachesThePlan) {
    const test::TemporaryDirectory directory;
    const std::string profile = directory.write("p.toml", "[host]\ncores = 3\nadapters = 2\n");
    const host::RunPlan plan = plan_of(
        {"run", "--set", "host.cores=5", "--profile", profile, "--set=hca.blueflame=false", "--nodes=7",
         "--clock", "real", "--driver", "stock", "--for", "2ms", "--expect-traffic", "--", "true"});
    EXPECT_EQ(plan.parameters.host.cores, 5);
    EXPECT_EQ(plan.parameters.host.adapters, 2);
    EXPECT_FALSE(plan.parameters.hca.blueflame);
    EXPECT_EQ(plan.nodes, 7);
    EXPECT_TRUE(plan.stock_driver && plan.real_clock && plan.expected_traffic);
    EXPECT_EQ(plan.duration, std::chrono::milliseconds(2));
}

TEST(CommandLine, TheCommandKeepsItsOwnOptions) {
    const Words command = {"program", "--help", "--nodes", "9", "--", "", "-h"};
    for (Words words : {Words{"run", "--nodes", "3", "--"}, Words{"run", "--nodes", "3"}}) {
        words.insert(words.end(), command.begin(), command.end());
        EXPECT_EQ(plan_of(words).command, command);
    }
    EXPECT_THAT(plan_of({"run", "--expect-traffic", "true"}).command, ElementsAre("true"));
}

TEST(CommandLine, PairAppendsTheAddress) {
    const host::RunPlan plan = plan_of({"pair", "--", "ib_send_lat", "-s", "2"});
    EXPECT_THAT(plan.command, ElementsAre("ib_send_lat", "-s", "2"));
    EXPECT_THAT(plan.client("127.9.9.1", 7), ElementsAre("ib_send_lat", "-s", "2", "127.9.9.1"));
}

TEST(CommandLine, PairFillsInServerAndPort) {
    host::RunPlan plan =
        plan_of({"pair", "--server", "server", "--client", "c {server}:{port} {port} ${HOME}"});
    EXPECT_THAT(plan.command, ElementsAre("/bin/sh", "-c", "server"));
    EXPECT_THAT(plan.client("127.9.9.1", 7), ElementsAre("/bin/sh", "-c", "c 127.9.9.1:7 7 ${HOME}"));

    plan = plan_of({"pair", "--server", "s {port}", "--client", "c {port}"});
    EXPECT_EQ(plan.command.back(), "s 18515");
    EXPECT_EQ(plan.client("127.9.9.1", 7).back(), "c 18515");
}

TEST(CommandLine, NodeTakesANumberAndACommand) {
    for (const Words& words : {Words{"node", "1", "--", "ls", "-l"}, Words{"node", "1", "ls", "-l"}}) {
        EXPECT_EQ(type(words).status, status_of_the_program);
        EXPECT_EQ(asked.node, 1);
        EXPECT_THAT(asked.node_command, ElementsAre("ls", "-l"));
    }
}

TEST(CommandLine, RefusesMistakesByName) {
    const std::vector<std::pair<Words, std::string>> mistakes = {
        {{}, "subcommand is missing"},
        {{"piar"}, "did you mean 'pair'"},
        {{"--verison"}, "did you mean '--version'"},
        {{"--nodes", "3", "run"}, "options follow the subcommand"},
        {{"run"}, "needs a command"},
        {{"run", "--tarce=t.json", "--", "true"}, "unknown option '--tarce'; did you mean '--trace'"},
        {{"run", "--prof", "cx3-qdr", "--", "true"}, "did you mean '--profile'"},
        {{"run", "--trace", "--", "true"}, "'--trace' is missing"},
        {{"run", "--trace"}, "'--trace' is missing"},
        {{"run", "--profile", "cx3qdr", "--", "true"}, "did you mean 'cx3-qdr'"},
        {{"run", "--set", "hca.bluflame=false", "--", "true"}, "did you mean 'hca.blueflame'"},
        {{"run", "--set", "hca.blueflame", "--", "true"}, "needs a value"},
        {{"run", "--clock", "rael", "--", "true"}, "did you mean 'real'"},
        {{"run", "--driver", "stok", "--", "true"}, "did you mean 'stock'"},
        {{"run", "--nodes", "0", "--", "true"}, "--nodes: '0' is out of the range 1..250"},
        {{"run", "--for", "5", "--", "true"}, "--for: '5' has no unit"},
        {{"run", "--for", "-1s", "--", "true"}, "longer than zero"},
        {{"pair", "--nodes", "1", "--", "true"}, "at least 2"},
        {{"pair", "--server", "s"}, "each of --server and --client"},
        {{"pair", "--server", "s", "--client", "c", "{server}"}, "'{server}' is left over"},
        {{"node", "1", "--"}, "needs a number and a command"},
        {{"node", "one", "--", "true"}, "not a whole number"},
        {{"profile", "cx3-qdr", "other"}, "'other' is a second"},
    };
    for (const auto& [words, cause] : mistakes) {
        const test::Outcome outcome = type(words);
        EXPECT_EQ(outcome.status, 125) << cause;
        EXPECT_EQ(outcome.out, "");
        EXPECT_THAT(outcome.err, AllOf(StartsWith("hcasim: "), HasSubstr(cause)));
    }
}

TEST(CommandLine, ARefusalLeavesAnOldTraceAlone) {
    const test::TemporaryDirectory directory;
    const std::string path = directory.write("t.json", "precious");
    EXPECT_EQ(type({"pair", "--trace", path, "--nodes", "1", "--", "true"}).status, 125);
    EXPECT_EQ(directory.read("t.json"), "precious");
}

TEST(CommandLine, TheTraceRemembersItsCommandLine) {
    const test::TemporaryDirectory directory;
    const std::string path = directory.file("t.json");
    plan_of({"run", "--trace", path, "--nodes=3", "--expect-traffic", "true"})
        .make_recorder()
        ->finish(Time{1});
    EXPECT_THAT(test::load_trace(path).command_line,
                ElementsAre("hcasim", "run", "--expect-traffic", "--nodes", "3", "--", "true"));
}

TEST(CommandLine, ProfilePrintsWhatLoads) {
    const test::TemporaryDirectory directory;
    const test::Outcome outcome = type({"profile", "cx3-qdr", "--set", "host.cores=5"});
    EXPECT_THAT(outcome.out, HasSubstr("(count, 1..256)\ncores = { value = \"5\", origin = \"assumed\""));
    EXPECT_EQ(config::load_profile(directory.write("p.toml", outcome.out)).parameters().host.cores, 5);
    EXPECT_THAT(type({"profile", "--list"}).out, HasSubstr("cx3-qdr"));
}

TEST(CommandLine, EveryHelpPageHasAnExample) {
    const std::string overview = type({"--help"}).out;
    for (const std::string name : {"run", "node", "pair", "profile"}) {
        const test::Outcome outcome = type({name, "--help"});
        EXPECT_EQ(outcome.status, 0);
        EXPECT_THAT(outcome.out, AllOf(StartsWith("Usage: hcasim " + name), HasSubstr("Examples:\n  # ")));
        EXPECT_THAT(overview, HasSubstr("hcasim " + name + " "));
    }
    EXPECT_THAT(type({"--version"}).out, testing::MatchesRegex("hcasim [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

}  // namespace
}  // namespace cli
}  // namespace hcasim
