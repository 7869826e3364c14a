// Programs that know nothing of RDMA give the results that they give outside.
#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

void expect_same_as_outside(const Command& command, const RunOptions& options = {}) {
    const Outcome outside = run_program(command, options);
    const Outcome inside = run_hcasim(Command{"run", "--"} + command, options);
    ASSERT_NE(outside.out, "") << outside;
    EXPECT_EQ(inside.out, outside.out) << inside;
    EXPECT_EQ(inside.status, outside.status);
    EXPECT_THAT(inside.err, Not(HasSubstr("escaped")));
}

TEST(OrdinaryPrograms, Shells) {
    const std::string script = R"(
        trap 'echo trapped' USR1
        (sleep 0.2; echo second) & (sleep 0.1; echo first) & wait
        seq 100000 | sort -rn | head -n 2
        head -c 3000000 /dev/zero | cksum
        kill -USR1 $$
        timeout 0.1 sleep 5; echo "timeout $?"
        sleep 5 & kill $!; wait $!; echo "killed $?"
        d=$(mktemp -d); mkfifo "$d/f"; echo through > "$d/f" & cat "$d/f"; rm -r "$d"
        read -r line; echo "$line"
        exit 3)";
    RunOptions options;
    options.input = "from stdin\n";
    expect_same_as_outside({"sh", "-c", script}, options);
    expect_same_as_outside({"bash", "-c", script}, options);
}

TEST(OrdinaryPrograms, Python) {
    expect_same_as_outside({"/usr/bin/python3", "-c", R"(
import asyncio, multiprocessing, queue, signal, socket, subprocess, threading, time
items = queue.Queue()
def produce(name, pause):
    time.sleep(pause)
    items.put((name, sum(range(300000))))
threads = [threading.Thread(target=produce, args=a) for a in [("late", 0.4), ("early", 0.1)]]
for thread in threads: thread.start()
print(items.get(timeout=5), items.get(timeout=5))
began = time.monotonic()
print(threading.Event().wait(0.2), time.monotonic() - began >= 0.2)
signal.signal(signal.SIGALRM, lambda *_: print("alarm"))
signal.setitimer(signal.ITIMER_REAL, 0.05)
time.sleep(0.1)
print(subprocess.run(["echo", "child"], capture_output=True, timeout=5).stdout)
with multiprocessing.Pool(2) as pool: print(pool.map(abs, range(-4, 0)))
async def serve():
    async def echo(reader, writer):
        writer.write(await reader.readline())
    server = await asyncio.start_server(echo, "localhost", 0, family=socket.AF_INET)
    reader, writer = await asyncio.open_connection("127.0.0.1", server.sockets[0].getsockname()[1])
    writer.write(b"echo\n")
    print(await asyncio.wait_for(reader.readline(), 5))
asyncio.run(serve())
)"});
}

TEST(OrdinaryPrograms, ParallelMake) {
    const TemporaryDirectory directory;
    directory.write(
        "Makefile",
        "all: a.o b.o main.o\n\t@g++ $^ -o sum && ./sum; echo $$?; rm *.o\n%.o: %.cpp\n\t@g++ -c $<\n");
    directory.write("a.cpp", "int a() { return 1; }");
    directory.write("b.cpp", "int b() { return 20; }");
    directory.write("main.cpp", "int a(), b(); int main() { return a() + b(); }");
    expect_same_as_outside({"make", "-s", "-j3", "-C", directory.path()});
}

TEST(OrdinaryPrograms, AClearedEnvironmentStaysInside) {
    EXPECT_THAT(run_shell("env -i /usr/bin/ibv_devices").out, HasSubstr("mlx4_0"));
}

TEST(OrdinaryPrograms, TimersFollowTheWallClockWhileInputIsAwaited) {
    const Outcome outcome =
        run_program({"sh", "-c", "(sleep 0.3; echo typed) | hcasim run -- timeout 60 cat"});
    EXPECT_EQ(outcome.out, "typed\n") << outcome;
    EXPECT_EQ(outcome.status, 0);
}

TEST(OrdinaryPrograms, ANamedPipeMayLeadOutside) {
    const TemporaryDirectory directory;
    RunOptions options;
    options.directory = directory.path();
    const Outcome outcome = run_program(
        {"sh", "-c", "mkfifo f; (sleep 1; echo late) > f & hcasim run -- timeout 60 cat f"}, options);
    EXPECT_EQ(outcome.out, "late\n") << outcome;
}

TEST(OrdinaryPrograms, ALocalSocketMayLeadOutside) {
    const TemporaryDirectory directory;
    const std::string server = R"python(
import socket, subprocess, sys, time
server = socket.socket(socket.AF_UNIX)
server.bind(sys.argv[1])
server.listen()
client = """
import socket, sys
link = socket.socket(socket.AF_UNIX)
link.connect(sys.argv[1])
link.settimeout(60)
print(link.recv(9))
"""
run = subprocess.Popen(["hcasim", "run", "--", sys.executable, "-c", client, sys.argv[1]])
connection = server.accept()[0]
time.sleep(0.5)
connection.send(b"late")
run.wait()
)python";
    const Outcome outcome = run_program({"/usr/bin/python3", "-c", server, directory.file("socket")});
    EXPECT_EQ(outcome.out, "b'late'\n") << outcome;
}

}  // namespace
}  // namespace hcasim::test
