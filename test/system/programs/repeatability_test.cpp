// Each kind of program prints the same times on every run, however the host schedules it.
#include <sched.h>

#include <cstdlib>
#include <deque>
#include <thread>

#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

// PSNs and addresses, which perftest prints, are not times.
std::string results_of(const Command& command) {
    const Outcome outcome = run_program(command);
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, Not(HasSubstr("not exact")));
    const std::size_t table = outcome.out.find("#bytes");
    return outcome.out.substr(table == std::string::npos ? 0 : table);
}

class Repeatability : public testing::TestWithParam<std::string> {};

TEST_P(Repeatability, HoldsOnOneCoreAndUnderLoad) {
    Command words = words_of(GetParam());
    std::replace(words.begin(), words.end(), std::string("guest"), std::string(GUEST));
    std::replace(words.begin(), words.end(), std::string("asan"), std::string(GUEST_ASAN));
    words.insert(words.begin() + 1, "--");
    const Command command = hcasim_command(words);
    const std::string first = results_of(command);
    ASSERT_NE(first, "");

    const char* wanted = std::getenv("HCASIM_TEST_REPEATS");
    for (int repeat = 0; repeat < (wanted != nullptr ? std::atoi(wanted) : 1); ++repeat) {
        EXPECT_EQ(results_of(command), first);
        EXPECT_EQ(results_of(Command{"taskset", "-c", std::to_string(sched_getcpu())} + command), first);
        std::deque<Process> load;
        for (unsigned core = 0; core < std::min(std::thread::hardware_concurrency(), 8U); ++core) {
            load.emplace_back(Command{"sh", "-c", "while :; do :; done"});
        }
        EXPECT_EQ(results_of(command), first);
    }
}

INSTANTIATE_TEST_SUITE_P(Programs, Repeatability,
                         testing::Values("pair ib_send_lat -s 2", "pair ib_write_lat -n 200",
                                         "pair ib_write_bw -s 64", "run guest condition_variable",
                                         "run guest semaphore", "run guest spinlock",
                                         "run guest polled_mutex", "run guest flag", "run guest yield",
                                         "run guest epoll", "pair guest poll_with_timeout",
                                         "run guest fork_and_system", "run guest own_segv_handler",
                                         "run guest timers", "run asan condition_variable", "run asan flag",
                                         "pair guest scanning_spin", "pair guest counting_spin"),
                         name_after_line);

}  // namespace
}  // namespace hcasim::test
