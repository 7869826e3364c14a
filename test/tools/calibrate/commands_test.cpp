// hcasim validate and hcasim calibrate, as users run them.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>

#include "hcasim/profile.h"
#include "test/tools/calibrate/perftest_runs.h"

namespace hcasim::test {
namespace {

using testing::HasSubstr;

nlohmann::json validation(Command arguments) {
    arguments.insert(arguments.begin(), {"validate", "--json"});
    const Outcome outcome = run_hcasim(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome;
    return nlohmann::json::parse(outcome.out);
}

void expect_group(const nlohmann::json& group, const char* kind, bool fitted, int count) {
    EXPECT_EQ(group["kind"], kind);
    EXPECT_EQ(group["fitted"], fitted);
    EXPECT_EQ(group["count"], count);
}

TEST(Validate, TheFittedPointsAreMet) {
    const nlohmann::json result = validation({"--max-median", "2%", "--max-worst", "6%", FITTED_POINTS});
    expect_group(result["groups"][0], "perftest", true, 25);
}

TEST(Validate, TheFittedPointsOfMlx5AreMet) {
    const nlohmann::json result = validation({"--max-median", "3%", "--max-worst", "15%", MLX5_POINTS});
    expect_group(result["groups"][0], "perftest", true, 16);
    EXPECT_EQ(result["groups"][0]["family"], "mlx5");
}

TEST(Validate, TheOtherPointsArePredicted) {
    const nlohmann::json result = validation({"--max-median", "1.5%", UNFITTED_POINTS});
    expect_group(result["groups"][0], "perftest", false, 82);
    EXPECT_LE(result["p90_error"], 0.06);
}

TEST(Validate, ThePointsUnderLoadAreMet) {
    const nlohmann::json result =
        validation({"--profile", "cx3-fdr", "--max-median", "6%", "--max-worst", "25%"});
    expect_group(result["groups"][0], "load", true, 20);
    EXPECT_LE(result["groups"][0]["median_error"], 0.06);
}

TEST(Validate, WithoutFilesTheLimitsAreForTheFittedPoints) {
    const nlohmann::json result = validation({"--profile", "cx2-qdr", "--max-worst", "3%"});
    EXPECT_EQ(result["groups"][0]["worst_error"], result["worst_error"]);
    EXPECT_GT(result["groups"][1]["worst_error"], 0.03);
}

TEST(Validate, FewParametersAreFittedToThePublishedPoints) {
    std::size_t fitted = 0;
    for (const auto& [name, source] : {std::pair{"cx3-qdr", "teaker"}, {"cx2-qdr", "jinsyin"}}) {
        const config::Profile profile = config::load_profile(name);
        for (const config::Setting& setting : profile.settings()) {
            fitted += setting.source.find(source) != std::string::npos ? 1 : 0;
        }
    }
    // Both profiles fit the two pipeline latencies as one.
    EXPECT_EQ(fitted - 2, 11U);
}

TEST(Validate, TheFasterProfilesHaveTheSameAdapter) {
    const config::Profile qdr = config::load_profile("cx3-qdr");
    const std::set<std::string> changed = {"link.rate", "link.packet_gap", "pcie.max_completion"};
    for (const char* name : {"cx3-fdr10", "cx3-fdr"}) {
        const config::Profile other = config::load_profile(name);
        for (std::size_t index = 0; index < qdr.settings().size(); ++index) {
            const config::Setting& setting = other.settings()[index];
            EXPECT_EQ(setting.value != qdr.settings()[index].value,
                      changed.count(setting.declaration->key()) == 1);
        }
    }
}

TEST(Validate, AgreesWithPerftestItselfAndFailsBeyondALimit) {
    const TemporaryDirectory directory;
    const std::string saved = directory.write(
        "a<b.txt", perftest_output({"ib_send_lat", "-c", "UD", "-s", "64", "-n", "200"}) +
                       perftest_output({"ib_write_bw", "-s", "512", "-q", "2", "-l", "8", "-n", "200"}) +
                       perftest_output({"ib_read_bw", "-b", "-o", "2", "-s", "64", "--report_gbits"}));
    const nlohmann::json same = validation({saved});
    EXPECT_EQ(same["points"].size(), 3U);
    // validate makes fewer iterations, which can move the last digit of a latency.
    EXPECT_LT(same["worst_error"], 0.015);
    EXPECT_EQ(same["points"][0]["fitted"], false);

    const Outcome slower =
        run_hcasim({"validate", "--set", "link.switch_latency=1us", "--max-worst", "6%", saved});
    EXPECT_EQ(slower.status, 1) << slower;
    EXPECT_THAT(slower.out, HasSubstr("3 predicted points"));
}

TEST(Validate, CallsAPointFittedOnlyIfItIsAPublishedOne) {
    const TemporaryDirectory directory;
    const std::string points = directory.write("points.csv",
                                               "source,tool,mtu,bytes,value,unit\nteaker,ib_write_lat,2048,2,"
                                               "0.98,us\n,ib_send_lat,2048,2,1.07,us\n");
    const nlohmann::json result = validation({points});
    EXPECT_EQ(result["points"][0]["fitted"], true);
    EXPECT_EQ(result["points"][1]["fitted"], false);
}

TEST(Validate, NamesAProfileThatFitsAnotherLink) {
    const TemporaryDirectory directory;
    const auto advice_on = [&](const std::string& rate, const std::string& profile) {
        const std::string points =
            directory.write("points.csv", "tool,bytes,value,unit\nib_write_bw,65536," + rate + ",MiB/s\n");
        return run_hcasim({"validate", "--profile", profile, points}).err;
    };
    EXPECT_THAT(advice_on("6000", "cx3-qdr"), HasSubstr("carries at most 3815; --profile cx3-fdr fits it"));
    EXPECT_THAT(advice_on("45000", "cx3-qdr"), HasSubstr("no built-in profile fits it"));
    EXPECT_THAT(advice_on("3700", "cx3-fdr"), HasSubstr("--profile cx3-qdr fits it"));
    EXPECT_EQ(advice_on("3700", "cx3-qdr"), "");
}

TEST(Validate, PlotsACurveAndItsPoints) {
    const TemporaryDirectory directory;
    const std::string profile = directory.write("a<b.toml", "format = 1\n");
    const std::string points = directory.write("points.csv", "tool,bytes,value,unit\nib_read_lat,2,2,us\n");
    validation({"--profile", profile, "--plot", directory.file("plot.svg"), points});
    const Outcome parsed =
        run_program({"python3", "-c", "import sys, xml.dom.minidom as m; m.parse(sys.argv[1])",
                     directory.file("plot.svg")});
    EXPECT_EQ(parsed.status, 0) << parsed;
    EXPECT_THAT(directory.read("plot.svg"),
                testing::AllOf(HasSubstr("<polyline"), HasSubstr("<title>2 B: ")));
}

class Calibrate : public testing::Test {
protected:
    std::string save(const std::string& name, const std::vector<Command>& runs, const std::string& changes) {
        const std::string profile = directory.write("machine.toml", changes);
        std::string text;
        for (const Command& run : runs) {
            text += "$ next\n" + perftest_output(run, {"--profile", profile});
        }
        return directory.write(name, text);
    }

    TemporaryDirectory directory;
    const std::string fitted = directory.file("fitted.toml");
};

TEST_F(Calibrate, PredictsOtherSizesOfAnAlteredProfile) {
    const std::string changes = "pcie.latency = '160ns'\nlink.switch_latency = '350ns'\nlink.rate = 'ddr'\n";
    const auto send = [](const char* size) { return Command{"ib_send_lat", "-n", "15", "-s", size}; };
    const std::string seen = save("seen.txt", {send("2"), send("512"), send("16384")}, changes);
    const std::string unseen = save("unseen.txt",
                                    {send("64"),
                                     send("2048"),
                                     send("131072"),
                                     {"ib_read_lat", "-n", "15"},
                                     {"ib_write_bw", "-s", "4096"}},
                                    changes);
    EXPECT_GT(validation({unseen})["median_error"], 0.2);

    const Outcome outcome = run_hcasim(
        {"calibrate", "--fit", "link.rate,pcie.latency,link.switch_latency,hca.atomic_execute", seen});
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("hcasim: round 1: probing pcie.latency"));
    EXPECT_THAT(outcome.err, HasSubstr("3 fitted points: median error"));
    EXPECT_THAT(outcome.err, testing::ContainsRegex("Not determined.*hca.atomic_execute"));
    EXPECT_THAT(outcome.out, HasSubstr("origin = \"fitted\""));
    EXPECT_LT(validation({"--profile", directory.write("fitted.toml", outcome.out), unseen})["worst_error"],
              0.03);
}

TEST_F(Calibrate, ChoosesTheParametersItself) {
    const std::string changes =
        "pcie.latency = '140ns'\nlink.switch_latency = '250ns'\nlink.rate = 'fdr10'\n";
    const auto write = [](const char* size) { return Command{"ib_write_lat", "-n", "15", "-s", size}; };
    const std::string seen = save("seen.txt", {write("2"), write("256"), write("16384")}, changes);
    const std::string unseen =
        save("unseen.txt", {write("2048"), write("262144"), {"ib_read_lat", "-n", "15"}}, changes);
    EXPECT_GT(validation({unseen})["median_error"], 0.1);

    const Outcome outcome = run_hcasim({"calibrate", "--output", fitted, seen});
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(directory.read("fitted.toml"), HasSubstr("fdr10"));
    EXPECT_LT(validation({"--profile", fitted, unseen})["worst_error"], 0.03) << outcome;
}

TEST_F(Calibrate, RefusesAtOnceAndLosesNothing) {
    const std::string points = directory.write("points.csv", "tool,bytes,value,unit\nib_read_lat,2,2,us\n");
    const std::string old = directory.write("old.toml", "format = 1\n");
    int tables = 0;
    const auto load_row = [&](const std::string& cells) {
        return directory.write(std::to_string(++tables) + ".csv",
                               "tool,options,bytes,metric,value,unit\nload," + cells + "\n");
    };
    const std::vector<std::pair<Command, std::string>> mistakes = {
        {{"calibrate"}, "needs saved output"},
        {{"calibrate", "--output", old, directory.file("absent.txt")}, "No such file"},
        {{"calibrate", "--output", points, points}, "holds the measurements"},
        {{"calibrate", "--output", directory.file("absent/new.toml"), points}, "cannot write"},
        {{"calibrate", "--fit", "pcie.latncy", points}, "did you mean 'pcie.latency'?"},
        {{"calibrate", "--fit", "pcie.latency,pcie.latency", points}, "named twice"},
        {{"calibrate", directory.path()}, "Is a directory"},
        {{"validate", load_row("qps=many,8,rate,1,M/s")}, "qps: 'many' is not a number"},
        {{"validate", load_row("--rsh=true,8,rate,1,M/s")}, "'--rsh=true' starts with none of"},
        {{"validate", load_row("qps=2,8,rate,1,us")}, ":2: the unit of a rate is M/s"},
        {{"validate", load_row("qps=2,8,bw_avg,1,M/s")}, ":2: the metric of load is"},
        {{"validate", "--max-worst", "6", points}, "has no unit"},
    };
    for (const auto& [command, cause] : mistakes) {
        const Outcome outcome = run_hcasim(command);
        EXPECT_EQ(outcome.status, 125) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr(cause));
    }
    EXPECT_EQ(directory.read("old.toml"), "format = 1\n");
}

}  // namespace
}  // namespace hcasim::test
