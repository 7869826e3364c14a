#include "host/time/time_slices.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <deque>
#include <map>
#include <random>
#include <set>

namespace hcasim::host {
namespace {

using namespace std::chrono_literals;

constexpr int cores = 3;
constexpr Time slice = 10us;

// Threads of random affinity ask for turns, yield and sleep, in a random order.
TEST(TimeSlices, NoCoreIdlesWhileAThreadWaitsForItAndNoThreadStarves) {
    std::mt19937 random(1);
    Process process(getpid(), 0);
    std::deque<Thread> threads;
    for (int index = 0; index < 7; ++index) {
        Thread& thread = threads.emplace_back(process, getpid());
        thread.core = index % cores;
        thread.affinity[0] = random() % (1 << cores) | 1 << thread.core;
    }
    std::map<Thread*, Time> waiting_since;
    std::set<Thread*> holders;
    TimeSlices slices(cores, slice, [&](Thread& thread) {
        EXPECT_EQ(waiting_since.erase(&thread), 1);
        holders.insert(&thread);
    });

    int waits = 0;
    for (Time now{}; now < 20ms; now += 100ns) {
        Thread& thread = threads[random() % threads.size()];
        if (waiting_since.count(&thread) != 0) {
            continue;
        }
        const unsigned choice = random() % 64;
        holders.erase(&thread);
        if (choice == 0) {
            slices.release(thread, now);
            continue;
        }
        if (choice == 1) {
            slices.yield(thread, now);
        }
        if (slices.claim(thread, now)) {
            holders.insert(&thread);
        } else {
            waiting_since[&thread] = now;
            ++waits;
        }

        std::set<int> busy;
        for (const Thread* holder : holders) {
            ASSERT_TRUE(holder->may_use(holder->core) && busy.insert(holder->core).second);
        }
        for (const auto& [waiter, since] : waiting_since) {
            ASSERT_LT(now - since, 2 * static_cast<int>(threads.size()) * slice);
            for (int core = 0; core < cores; ++core) {
                ASSERT_TRUE(!waiter->may_use(core) || busy.count(core) != 0);
            }
        }
    }
    EXPECT_GT(waits, 1000);
}

}  // namespace
}  // namespace hcasim::host
