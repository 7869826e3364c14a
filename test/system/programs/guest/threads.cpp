// A poller thread takes each completion, and hands it to the worker that posted the request.
#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

#include "test/kit/endpoint.h"

namespace {

using namespace guest;

void relay(const std::function<void()>& announce, const std::function<void()>& await_announcement) {
    constexpr int rounds = 50;
    const Loopback link;
    std::thread poller([&] {
        for (int round = 0; round < rounds; ++round) {
            link.near.await_success();
            announce();
        }
    });
    const std::int64_t began = now_ns();
    for (int round = 0; round < rounds; ++round) {
        link.near.buffer[0] = round + 1;
        link.near.post(IBV_WR_RDMA_WRITE);
        await_announcement();
        REQUIRE(link.far.buffer[0] == round + 1);
    }
    report("round_ns", (now_ns() - began) / rounds);
    poller.join();
    report("end_ns", now_ns());
}

}  // namespace

GUEST_CASE(condition_variable) {
    std::mutex mutex;
    std::condition_variable changed;
    bool done = false;
    relay(
        [&] {
            const std::lock_guard lock(mutex);
            done = true;
            changed.notify_one();
        },
        [&] {
            std::unique_lock lock(mutex);
            changed.wait(lock, [&] { return done; });
            done = false;
        });
}

GUEST_CASE(semaphore) {
    sem_t done;
    sem_init(&done, 0, 0);
    relay([&] { sem_post(&done); }, [&] { sem_wait(&done); });
}

GUEST_CASE(spinlock) {
    pthread_spinlock_t lock;
    pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
    int done = 0;
    relay(
        [&] {
            pthread_spin_lock(&lock);
            done = 1;
            pthread_spin_unlock(&lock);
        },
        [&] {
            for (int seen = 0; seen == 0;) {
                pthread_spin_lock(&lock);
                seen = done;
                done = 0;
                pthread_spin_unlock(&lock);
            }
        });
}

GUEST_CASE(polled_mutex) {
    std::mutex mutex;
    bool done = false;
    const auto exchange = [&](bool value) {
        const std::lock_guard lock(mutex);
        return std::exchange(done, value);
    };
    relay([&] { exchange(true); },
          [&] {
              while (!exchange(false)) {
              }
          });
}

GUEST_CASE(flag) {
    std::atomic<bool> done = false;
    relay([&] { done = true; },
          [&] {
              while (!done) {
              }
              done = false;
          });
}

GUEST_CASE(yield) {
    std::atomic<bool> done = false;
    relay([&] { done = true; },
          [&] {
              while (!done.exchange(false)) {
                  std::this_thread::yield();
              }
          });
}
