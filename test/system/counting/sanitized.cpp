// Built with each sanitizer, which must find what is wrong and nothing else.
#include <mutex>
#include <thread>
#include <vector>

#include "test/kit/endpoint.h"
#include "test/system/counting/guest/adapter.h"

using namespace guest;

GUEST_CASE(clean) {
    const Loopback link;
    std::mutex mutex;
    std::vector<std::uint64_t> results;
    const auto work = [&] {
        for (int round = 0; round < 20; ++round) {
            const std::uint64_t result = churn(round, 1000);
            const std::lock_guard lock(mutex);
            results.push_back(result);
            link.near.post(IBV_WR_RDMA_WRITE);
            link.near.await_success();
        }
    };
    std::thread other(work);
    work();
    other.join();
    report("results", static_cast<std::int64_t>(results.size()));
    require_time_to_pass();
}

COUNTED_CASE(overflow) {
    std::vector<char> bytes(8);
    static_cast<volatile char*>(bytes.data())[8 + argument.size()] = 1;
}

COUNTED_CASE(race) {
    static volatile int shared = 0;
    std::thread other([] { shared = 1; });
    shared = 2;
    other.join();
    report("shared", shared);
}
