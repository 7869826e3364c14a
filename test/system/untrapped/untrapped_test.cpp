// Debuggers and valgrind, under which only the C library's functions lead into the simulation.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "test/support/guest.h"

namespace hcasim::test {
namespace {

using testing::HasSubstr;

const std::string gdb = "gdb -nx -batch --readnever ";
const std::string pingpong = "ibv_rc_pingpong -n 50 -c ";

// The line in which the client reports its latency.
std::string latency_of(const std::string& server, const std::string& client) {
    const Outcome outcome = run_hcasim({"pair", "--server", server, "--client", client + " {server}"});
    EXPECT_EQ(outcome.status, 0) << outcome;
    const std::size_t begin = outcome.out.find("50 iters in");
    if (begin == std::string::npos) {
        ADD_FAILURE() << outcome;
        return {};
    }
    return outcome.out.substr(begin, outcome.out.find('\n', begin) - begin);
}

double microseconds_in(const std::string& line) {
    return line.empty() ? 0 : std::stod(line.substr(line.find('=') + 1));
}

TEST(Untrapped, GdbShowsTheAdapter) {
    const Outcome outcome = run_hcasim({"run", "--", "gdb", "-batch", "-ex", "run", "--args", "ibv_devinfo"});
    EXPECT_THAT(outcome.out, HasSubstr("PORT_ACTIVE")) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("exited normally"));
}

TEST(Untrapped, EitherEndKeepsItsTimesUnderADebugger) {
    const double plain = microseconds_in(latency_of(pingpong, pingpong));
    const std::string traced = "strace -f -o /dev/null " + pingpong;
    EXPECT_NEAR(microseconds_in(latency_of(pingpong, traced)), plain, plain / 10);
    EXPECT_NEAR(microseconds_in(latency_of(gdb + "-ex run --args " + pingpong, pingpong)), plain, plain / 10);
}

TEST(Untrapped, ABreakpointStopsTime) {
    const std::string stopping = gdb + "-ex 'set breakpoint pending on' -ex 'tbreak gettimeofday' -ex run " +
                                 "-ex finish -ex 'shell sleep 0.2' -ex continue --args " + pingpong;
    const double plain = microseconds_in(latency_of(pingpong, pingpong));
    EXPECT_NEAR(microseconds_in(latency_of(pingpong, stopping)), plain, plain / 10);
}

TEST(Untrapped, ASpinOnMemoryEnds) {
    const Outcome outcome = run_hcasim({"pair", "--server", "ib_write_lat -n 5", "--client",
                                        gdb + "-ex run --args ib_write_lat -n 5 {server}"});
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("exited normally"));
}

TEST(Untrapped, ValgrindFindsNoFaultOnTheRealClock) {
    const Outcome outcome =
        run_hcasim({"pair", "--clock", "real", "--expect-traffic", "--server", pingpong, "--client",
                    "valgrind -q --error-exitcode=9 " + pingpong + "{server}"});
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("50 iters in"));
}

TEST(Untrapped, TheLibrarysCallsReachTheNodeAndItsClock) {
    const Outcome outcome = run_hcasim({"run", "--", "strace", "-f", "-o", "/dev/null", UNTRAPPED_GUEST});
    const Figures expected{{"is_node0", 1}, {"sees_sysfs", 1}, {"tenths_waited", 3}, {"cancelled", 1}};
    EXPECT_EQ(figures_of(outcome), expected);
    EXPECT_THAT(outcome.err, HasSubstr("ran without traps"));
}

TEST(Untrapped, AWaitCanBeCancelledOnTheRealClock) {
    const Outcome outcome =
        run_hcasim({"run", "--clock", "real", "--", "strace", "-f", "-o", "/dev/null", UNTRAPPED_GUEST});
    EXPECT_EQ(figures_of(outcome).at("cancelled"), 1);
}

}  // namespace
}  // namespace hcasim::test
