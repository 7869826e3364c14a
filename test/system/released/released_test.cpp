// The files in 0.1.0/ were written by that release, commit 4dbc954. Never write them again.
#include <fstream>
#include <nlohmann/json.hpp>

#include "hcasim/profile.h"
#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

std::string released_text(const std::string& name) {
    std::ifstream file(RELEASED + name);
    return {std::istreambuf_iterator<char>(file), {}};
}

std::string printed_by(const Command& arguments) {
    const Outcome outcome = run_hcasim(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.err, "");
    return outcome.out;
}

TEST(Released, AWholeProfileKeepsEveryValueAndOrigin) {
    const std::string printed = printed_by({"profile", RELEASED "whole-profile.toml"});
    std::istringstream lines(released_text("whole-profile.toml"));
    int settings = 0;
    for (std::string line; std::getline(lines, line);) {
        if (line.find(" = { value = ") != std::string::npos) {
            ++settings;
            EXPECT_THAT(printed, HasSubstr("\n" + line + "\n"));
        }
    }
    EXPECT_EQ(settings, 99);
    EXPECT_GT(perftest("ib_read_lat -s 2 -n 5", {"--profile", RELEASED "whole-profile.toml"}).at("t_typical"),
              0);
}

TEST(Released, ACalibratedProfileKeepsItsValue) {
    EXPECT_EQ(config::load_profile(RELEASED "calibrated.toml").parameters().pcie.latency,
              std::chrono::nanoseconds(148));
}

TEST(Released, ATraceIsReadWhole) {
    const TemporaryDirectory directory;
    const std::string copy = directory.file("copy.json");
    EXPECT_THAT(printed_by({"explain", RELEASED "trace.json", "--trace", copy}), HasSubstr("cqe_write"));
    EXPECT_TRUE(directory.read("copy.json") == released_text("trace.json"));
}

// hcasim only writes statistics, so what must hold is that a script finds each field as it was.
TEST(Released, StatisticsKeepEveryField) {
    const auto before = nlohmann::json::parse(released_text("statistics.json")).flatten();
    const auto now =
        nlohmann::json::parse(printed_by({"explain", "--json", RELEASED "trace.json"})).flatten();
    ASSERT_GT(before.size(), 500U);
    for (const auto& [field, value] : before.items()) {
        EXPECT_EQ(now.value(field, nlohmann::json("missing")), value) << field;
    }
}

TEST(Released, SavedRunsOfASweepMergeToTheSameTable) {
    EXPECT_EQ(printed_by(Command{"sweep", "--merge", RELEASED "sweep"} +
                         words_of("--vary size=2,1024 pair -- ib_send_lat -n 5 -s {size}")),
              released_text("sweep.csv"));
}

}  // namespace
}  // namespace hcasim::test
