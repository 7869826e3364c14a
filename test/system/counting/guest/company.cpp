// Threads and programs that compute or spin beside each other.
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "test/kit/endpoint.h"
#include "test/system/counting/guest/adapter.h"

using namespace guest;

namespace {

template <class Work>
void time_threads(int count, Work work) {
    open_adapter_if_any();
    std::vector<std::thread> threads;
    threads.reserve(count);
    const std::int64_t began = now_ns();
    for (int index = 0; index < count; ++index) {
        threads.emplace_back(work, index);
    }
    for (std::thread& thread : threads) {
        thread.join();
    }
    report("took_ns", now_ns() - began);
}

template <class Pause>
void pass_token_round(Pause pause) {
    constexpr int count = 32;
    std::atomic<int> token{0};
    time_threads(count, [&](int index) {
        // Against the order in which the threads get a core.
        while (token != count - 1 - index) {
            pause();
        }
        ++token;
    });
}

}  // namespace

// The argument is the number of steps.
GUEST_CASE(four_workers) {
    time_threads(4, [steps = std::stol(argument)](int index) { churn(index, steps); });
}

GUEST_CASE(spinning_ring) {
    pass_token_round([] {});
}

GUEST_CASE(yielding_ring) {
    pass_token_round(sched_yield);
}

GUEST_CASE(beside_a_sleeper) {
    open_adapter_if_any();
    std::atomic<bool> is_done{false};
    long naps = 0;
    std::thread sleeper([&] {
        for (; !is_done; ++naps) {
            usleep(100);
        }
    });
    const std::int64_t began = now_ns();
    churn(1, 50'000'000);
    report("took_ns", now_ns() - began);
    is_done = true;
    sleeper.join();
    report("naps", naps);
}

// As in RCU, a reader marks each of its looks, and another thread waits for a moment between two.
GUEST_CASE(quiet_moment) {
    const Endpoint end;
    static volatile bool is_reading = false;
    static volatile bool is_done = false;
    std::thread reader([&] {
        for (ibv_wc completion{}; !is_done; churn(1, 5)) {
            is_reading = true;
            ibv_poll_cq(end.cq, 1, &completion);
            is_reading = false;
        }
    });
    std::int64_t longest = 0;
    for (int round = 0; round < 20; ++round) {
        usleep(100 + round);
        const std::int64_t began = now_ns();
        while (is_reading) {
        }
        longest = std::max(longest, now_ns() - began);
    }
    is_done = true;
    reader.join();
    report("longest_ns", longest);
}

// The argument is the number of threads that wait, each under a lock of its own.
GUEST_CASE(locking_waiters) {
    static volatile bool is_done = false;
    time_threads(std::stoi(argument) + 1, [](int index) {
        if (index == 0) {
            sleep(10);
            is_done = true;
        }
        for (std::mutex mutex;;) {
            const std::lock_guard lock(mutex);
            if (is_done) {
                return;
            }
        }
    });
}

GUEST_CASE(shared_memory) {
    open_adapter_if_any();
    auto* stored_ns = static_cast<volatile std::int64_t*>(
        mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    // The first call binds the function.
    now_ns();
    if (fork() == 0) {
        usleep(3333);
        churn(1, 1000);
        *stored_ns = now_ns();
        churn(1, 10'000);
        _exit(0);
    }
    while (*stored_ns == 0) {
    }
    report("late_ns", now_ns() - *stored_ns);
    wait(nullptr);
}

// Far more reads of the clock than it takes for a loop to leap, in delays of the argument's nanoseconds.
GUEST_CASE(delays) {
    open_adapter_if_any();
    const std::int64_t delay = std::stol(argument);
    const std::int64_t began = now_ns();
    for (std::int64_t done = 0; done < 20'000'000; done += delay) {
        spin_for_ns(delay);
    }
    report("took_ns", now_ns() - began);
}

// The argument is the number of polls.
GUEST_CASE(empty_polls) {
    const Endpoint end;
    ibv_wc completion{};
    const long count = std::stol(argument);
    const std::int64_t began = now_ns();
    for (long poll = 0; poll < count; ++poll) {
        ibv_poll_cq(end.cq, 1, &completion);
    }
    report("took_ns", now_ns() - began);
}

// Both ends compute for milliseconds. The server then writes, while the client still computes and, now and
// then, looks.
GUEST_CASE(rare_looks) {
    Endpoint end;
    end.meet(argument);
    auto* sent_ns = reinterpret_cast<volatile std::int64_t*>(end.buffer);
    if (!argument.empty()) {
        churn(1, 3'000'000);
        while (*sent_ns == 0) {
            churn(1, 1000);
        }
        report("delay_ns", now_ns() - *sent_ns);
    } else {
        churn(1, 3'456'789);
        *sent_ns = now_ns();
        end.post(IBV_WR_RDMA_WRITE, 0, 8, IBV_SEND_INLINE);
        end.await_success();
    }
    end.barrier();
}

// The server streams numbered cache lines into one place, which the client reads as fast as it can.
GUEST_CASE(whole_lines) {
    constexpr std::uint64_t last = 300;
    constexpr std::size_t words = 8;
    Endpoint end;
    end.meet(argument);
    auto* line = reinterpret_cast<volatile std::uint64_t*>(end.buffer);
    for (std::uint64_t number = 1; argument.empty() && number <= last; ++number) {
        std::fill_n(line, words, number * 0x0001'0001'0001'0001);
        end.post(IBV_WR_RDMA_WRITE, 0, 8 * words, IBV_SEND_INLINE);
        end.await_success();
    }
    long changes = 0;
    for (std::uint64_t seen = 0; !argument.empty() && seen % 65536 != last;) {
        const std::uint64_t first = line[0];
        REQUIRE(first % 0x0001'0001'0001'0001 == 0 && line[words - 1] >= first);
        changes += first != seen ? 1 : 0;
        seen = first;
    }
    if (!argument.empty()) {
        report("changes", changes);
    }
    end.barrier();
}
