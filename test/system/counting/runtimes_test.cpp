// Sanitizers and the runtimes of other languages, in a counted process.
#include "test/system/counting/common.h"

namespace hcasim::test {
namespace {

TEST(Sanitizers, FindNothingInACleanProgram) {
    for (const char* program : {COUNTED_ADDRESS, COUNTED_THREAD}) {
        EXPECT_EQ(exact_figures({"run", "--", program, "clean"}).at("results"), 40) << program;
    }
}

TEST(Sanitizers, NameTheProgramsOwnFunction) {
    const auto report_of = [](const char* program, const char* name) {
        RunOptions options;
        options.environment = {"ASAN_OPTIONS=detect_leaks=0"};
        return run_hcasim({"run", "--", program, name}, options).err;
    };
    EXPECT_THAT(report_of(COUNTED_ADDRESS, "overflow"),
                testing::ContainsRegex("heap-buffer-overflow.*#0 [^\n]*_overflow"));
    EXPECT_THAT(report_of(COUNTED_THREAD, "race"), testing::ContainsRegex("data race.*#0 [^\n]*_race"));
}

TEST(Runtimes, PythonIsCountedAndRepeats) {
    const Command command = {"python3", "-B", SCRIPTS "/work.py", "5"};
    const Figures counted = exact_figures(Command{"run", "--"} + command);
    EXPECT_EQ(counted.at("result"), figures_of(run_program(command)).at("result"));
    EXPECT_GT(counted.at("took_ns"), 1'000'000);
    EXPECT_EQ(exact_figures(Command{"run", "--"} + command), counted);
}

// They compile as they run, and so may leave the cache.
void expect_native_result(const Command& command) {
    const Figures native = figures_of(run_program(command));
    ASSERT_EQ(native.count("result"), 1);
    EXPECT_EQ(figures_of(run_hcasim(Command{"run", "--"} + command)), native);
}

TEST(Runtimes, JavaGivesTheNativeResult) {
    expect_native_result({JAVA, "-XX:-UsePerfData", "-jar", JAVA_WORK, OPENER});
}

TEST(Runtimes, NodeGivesTheNativeResult) {
    expect_native_result({NODE_JS, SCRIPTS "/work.js", OPENER});
}

}  // namespace
}  // namespace hcasim::test
