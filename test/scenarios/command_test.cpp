// `hcasim scenario`, and the scenarios on a machine that lacks what they would like.
#include <gmock/gmock.h>

#include "test/scenarios/results.h"

namespace hcasim::test {
namespace {

using testing::HasSubstr;

TEST(ScenarioCommand, ListsEightThatExist) {
    std::istringstream lines(run_hcasim({"scenario"}).out);
    int count = 0;
    for (std::string name, summary; lines >> name && std::getline(lines, summary); ++count) {
        EXPECT_THAT(run_program({SCENARIO_DIR "/" + name, "--help"}).out, HasSubstr("usage: " + name));
    }
    EXPECT_EQ(count, 8);
}

TEST(ScenarioCommand, PrintsTheSameTableTwiceWithPublishedFigures) {
    const Outcome first = run_hcasim({"scenario", "send-completions"});
    for (const char* part :
         {"simulated", "[0.33]", "Cause:", "Inputs", "Predicted", "hypothesis", "Credit:"}) {
        EXPECT_THAT(first.out, HasSubstr(part));
    }
    EXPECT_EQ(run_hcasim({"scenario", "send-completions"}).out, first.out);
}

TEST(ScenarioCommand, NamesMistakes) {
    for (const auto& [words, complaint] : std::map<Command, std::string>{
             {{"kernel-vs-usr"}, "did you mean 'kernel-vs-user'"},
             {{"kernel-vs-user", "numa-placement"}, "left over"},
             {{"kernel-vs-user", "--nodes", "1"}, "at least 2"},
             {{"kernel-vs-user", "--driver", "stock", "--set", "driver.path=kernel"}, "driver.path"},
             {{"numa-placement", "--set", "host.adapter_numa_node=2"}, "host.numa_nodes"}}) {
        const Outcome outcome = run_hcasim(Command{"scenario"} + words);
        EXPECT_EQ(outcome.status, 125);
        EXPECT_THAT(outcome.err, HasSubstr(complaint));
    }
    const Outcome outcome = run_program({SCENARIO_DIR "/kernel-vs-user", "--scale", "many"});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("--scale: 'many'"));
}

TEST(ScenarioCommand, SkipsWhatLibmlx4Lacks) {
    const auto on_stock = [](const std::string& name) {
        return results_of(run_hcasim({"scenario", name, "--json", "--driver", "stock"}));
    };
    const Results paths = on_stock("kernel-vs-user");
    EXPECT_THAT(paths.at("kernel").skipped, HasSubstr("kernel code"));
    EXPECT_NEAR(paths.at("user")["post_ns"], 57, 3);

    const Results reads = on_stock("read-registration");
    EXPECT_THAT(reads.at("fast-register/4").skipped, HasSubstr("kernel code"));
    EXPECT_EQ(reads.at("too-many-sges").counts.at("local_length_errors"), 1);

    const VariantResult by_doorbell = on_stock("inline-vs-gather").at("inline/2");
    EXPECT_EQ(by_doorbell.per_request("doorbells"), 1);
    EXPECT_EQ(by_doorbell.per_request("blueflame_writes"), 0);
}

TEST(ScenarioCommand, SkipsWhatTheHostLacks) {
    EXPECT_THAT(run_scenario("numa-placement", {"host.numa_nodes=1"}).at("rings-far").skipped,
                HasSubstr("one NUMA node"));
    const Results results =
        run_scenario("interrupt-moderation", {"device.completion_vectors=1", "host.adapters=1"});
    EXPECT_THAT(results.at("spread").skipped, HasSubstr("completion vectors"));
    EXPECT_TRUE(results.at("unmoderated").published.empty());
}

}  // namespace
}  // namespace hcasim::test
