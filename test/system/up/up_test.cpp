// `hcasim up`, and programs that join it from other terminals.
#include <unistd.h>

#include <csignal>
#include <thread>

#include "test/support/trace.h"
#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

using namespace std::chrono_literals;

// Each has a name of its own, so that a test never joins another's fabric, or its user's.
class Fabric {
public:
    explicit Fabric(const Command& options = {})
        : up_(hcasim_command(Command{"up", "--name", name} + options)) {
        EXPECT_TRUE(up_.wait_for_output("is up"));
    }
    ~Fabric() {
        if (!is_down_) {
            press_ctrl_c();
        }
    }
    Fabric(const Fabric&) = delete;
    Fabric& operator=(const Fabric&) = delete;

    Command on(int node, const Command& command) const {
        return hcasim_command(Command{"node", "--fabric", name, std::to_string(node), "--"} + command);
    }
    Command shell_on(int node, const std::string& script) const { return on(node, {"sh", "-c", script}); }
    // A client, which tries again until its server listens.
    Outcome client(const std::string& line) const {
        return run_program(shell_on(1, "for try in $(seq 200); do out=$(" + line +
                                           " node0 2>&1) && break; sleep 0.1; done; echo \"$out\""));
    }
    Outcome end_by(int signal) {
        is_down_ = true;
        up_.signal(signal);
        return up_.wait();
    }
    Outcome press_ctrl_c() {
        is_down_ = true;
        up_.signal_group(SIGINT);
        return up_.wait();
    }

    const std::string name = "test-" + std::to_string(getpid());

private:
    Process up_;
    bool is_down_ = false;
};

TEST(Up, TwoTerminalsMeasureWhatAPairDoes) {
    const Fabric fabric;
    Process server(fabric.on(0, words_of("ib_send_lat -n 50")));
    const Outcome client = fabric.client("ib_send_lat -n 50");
    EXPECT_EQ(server.wait().status, 0);
    EXPECT_NEAR(perftest_row(client.out).at("t_typical"), perftest("ib_send_lat -n 50").at("t_typical"),
                0.02);
}

TEST(Up, AProgramKeepsItsNodeAndItsExitStatus) {
    const Fabric fabric({"--nodes", "3"});
    const Outcome outcome = run_program(fabric.shell_on(2, "uname -n; hcasim node 1 -- uname -n; exit 7"));
    EXPECT_EQ(outcome.out, "node2\nnode1\n");
    EXPECT_EQ(outcome.status, 7);
    EXPECT_EQ(run_program(fabric.on(0, {"/no/such/program"})).status, 127);
    EXPECT_THAT(run_program(fabric.on(3, {"true"})).err, HasSubstr("there is no node 3"));
}

TEST(Up, APipeOfItsOwnTerminalWakesAProgramWhileAnotherIsBusy) {
    const Fabric fabric;
    Process busy(fabric.shell_on(0, "echo started; sleep 1000"));
    ASSERT_TRUE(busy.wait_for_output("started"));
    const Outcome outcome =
        run_program(Command{"sh", "-c", "(sleep 0.3; echo typed) | \"$@\"", "sh"} + fabric.on(1, {"cat"}));
    EXPECT_EQ(outcome.out, "typed\n") << outcome;
}

// A lower bound on wall time holds on any machine.
TEST(Up, SimulatedTimeDoesNotOutrunTheWallClock) {
    const Fabric fabric;
    const auto began = std::chrono::steady_clock::now();
    EXPECT_EQ(run_program(fabric.on(0, {"sleep", "0.5"})).status, 0);
    EXPECT_GT(std::chrono::steady_clock::now() - began, 450ms);
}

TEST(Up, AServerWithATimeOutWaitsForItsClient) {
    const Fabric fabric;
    Process server(fabric.on(0, words_of("timeout 600 ibv_rc_pingpong -n 5")));
    std::this_thread::sleep_for(300ms);
    EXPECT_THAT(fabric.client("ibv_rc_pingpong -n 5").out, HasSubstr("5 iters in"));
    EXPECT_EQ(server.wait().status, 0);
}

TEST(Up, CtrlCOnAProgramLeavesTheFabricAndFreesItsPort) {
    const Fabric fabric;
    Process interrupted(fabric.on(0, words_of("stdbuf -oL ibv_rc_pingpong -n 5")));
    ASSERT_TRUE(interrupted.wait_for_output("local address"));
    interrupted.signal_group(SIGINT);
    EXPECT_EQ(interrupted.wait().status, 128 + SIGINT);

    Process server(fabric.on(0, words_of("ibv_rc_pingpong -n 5")));
    EXPECT_THAT(fabric.client("ibv_rc_pingpong -n 5").out, HasSubstr("5 iters in"));
}

TEST(Up, CtrlCReachesAProgramsOwnHandler) {
    const Fabric fabric;
    Process program(fabric.shell_on(0, "trap 'exit 3' INT; sleep 1000 & echo waiting; wait"));
    ASSERT_TRUE(program.wait_for_output("waiting"));
    program.signal(SIGINT);
    EXPECT_EQ(program.wait().status, 3);
}

TEST(Up, CtrlCCompletesTheTraceAndTellsThoseWhoAreLeft) {
    const TemporaryDirectory directory;
    Fabric fabric({"--trace", directory.file("t.json")});
    ASSERT_EQ(run_program(fabric.on(0, {GUEST, "loopback"})).status, 0);
    Process left(fabric.shell_on(1, "echo waiting; exec sleep 1000"));
    ASSERT_TRUE(left.wait_for_output("waiting"));
    std::this_thread::sleep_for(200ms);

    const Outcome up = fabric.press_ctrl_c();
    EXPECT_EQ(up.status, 0) << up;
    const Trace trace = load_trace(directory.file("t.json"));
    EXPECT_TRUE(trace.complete);
    EXPECT_FALSE(trace.events.empty());
    // On a loaded machine it may have been too busy starting to be asked.
    const Outcome told = left.wait();
    EXPECT_THAT(told.status, testing::AnyOf(125, 128 + SIGHUP));
    EXPECT_THAT(told.status == 125 ? told.err : up.err,
                HasSubstr(told.status == 125 ? "hcasim: the " : "SIGHUP"));
}

TEST(Up, AProgramBlockedOnTheRealClockIsHungUpOn) {
    Fabric fabric({"--clock", "real"});
    Process left(fabric.on(0, {"sh", "-c", "echo waiting; exec sleep 1000"}));
    ASSERT_TRUE(left.wait_for_output("waiting"));
    std::this_thread::sleep_for(200ms);
    fabric.press_ctrl_c();
    EXPECT_THAT(left.wait().status, testing::AnyOf(125, 128 + SIGHUP));
}

TEST(Up, KillingItEndsItsProgramsAndFreesItsName) {
    Fabric fabric;
    Process left(fabric.shell_on(0, "echo waiting; exec sleep 1000"));
    ASSERT_TRUE(left.wait_for_output("waiting"));
    fabric.end_by(SIGKILL);
    EXPECT_THAT(left.wait().status, testing::AnyOf(125, 128 + SIGHUP));
    EXPECT_THAT(run_program(fabric.on(0, {"true"})).err, HasSubstr("no fabric named '" + fabric.name + "'"));
}

TEST(Up, ASecondOfTheSameNameIsRefusedBeforeItTouchesAFile) {
    const Fabric fabric;
    const TemporaryDirectory directory;
    const Outcome second =
        run_hcasim({"up", "--name", fabric.name, "--trace", directory.write("t.json", "precious")});
    EXPECT_EQ(second.status, 125);
    EXPECT_THAT(second.err, HasSubstr("is up already"));
    EXPECT_EQ(directory.read("t.json"), "precious");
}

TEST(Up, RefusesACommandAndAnOddName) {
    EXPECT_THAT(run_hcasim({"up", "--", "ls"}).err, HasSubstr("up takes no command"));
    EXPECT_THAT(run_hcasim({"up", "--name", "a b"}).err, HasSubstr("cannot name a fabric"));
}

// In a network namespace of its own, which has no fabrics but the test's.
TEST(Up, WithoutANameNodeNeedsExactlyOneFabric) {
    if (run_program({"sh", "-c", "unshare -Urn true"}).status != 0) {
        GTEST_SKIP() << "this system gives users no namespaces";
    }
    const Outcome outcome = run_program({"unshare", "-Urn", "sh", "-c", R"(
        unset HCASIM_FABRIC
        start() { hcasim up --name "$1" 2>/dev/null & until hcasim node --fabric "$1" 0 true 2>/dev/null; do sleep 0.02; done; }
        hcasim node 0 -- true
        start one; one=$!
        hcasim node 1 -- uname -n
        start two
        hcasim node 0 -- true
        HCASIM_FABRIC=two hcasim node 0 -- uname -n
        kill $one $!; wait)"});
    EXPECT_EQ(outcome.out, "node1\nnode0\n");
    EXPECT_THAT(outcome.err, HasSubstr("you have no fabric up"));
    EXPECT_THAT(outcome.err, HasSubstr("several fabrics up (one, two)"));
}

const Command gdb_stopping_twice = {"gdb",
                                    "-nx",
                                    "-batch",
                                    "-iex",
                                    "set debuginfod enabled off",
                                    "-ex",
                                    "set breakpoint pending on",
                                    "-ex",
                                    "break ibv_modify_qp",
                                    "-ex",
                                    "run",
                                    "-ex",
                                    "continue",
                                    "-ex",
                                    "shell sleep 0.3",
                                    "-ex",
                                    "delete",
                                    "-ex",
                                    "continue"};
const Command pingpong_server = {"--args", "ibv_rc_pingpong", "-n", "5"};

void expect_debugged_pingpong(const Fabric& fabric, const Command& debugger) {
    Process server(debugger);
    EXPECT_THAT(fabric.client("ibv_rc_pingpong -n 5").out, HasSubstr("5 iters in"));
    const Outcome outcome = server.wait();
    EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("Breakpoint 1"), HasSubstr("exited normally")))
        << outcome;
}

TEST(Up, GdbRunsOnANode) {
    const Fabric fabric;
    expect_debugged_pingpong(fabric, fabric.on(0, gdb_stopping_twice + pingpong_server));
}

TEST(Up, GdbStartsItsProgramOnANode) {
    const Fabric fabric;
    const Command wrapper = {"-iex", "set exec-wrapper hcasim node --fabric " + fabric.name + " 0 --"};
    expect_debugged_pingpong(fabric, gdb_stopping_twice + wrapper + pingpong_server);
}

}  // namespace
}  // namespace hcasim::test
