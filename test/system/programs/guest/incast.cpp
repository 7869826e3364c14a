// Every other node writes to node 0 as fast as it can, all over the same span of time.
#include <unistd.h>

#include <deque>

#include "test/kit/endpoint.h"

using namespace guest;

GUEST_CASE(incast_receiver) {
    std::deque<Endpoint> ends(std::stoul(argument));
    for (Endpoint& end : ends) {
        end.meet("");
    }
    for (const Endpoint& end : ends) {
        end.barrier();
    }
}

// Prints the bytes that it got through in 20 ms.
GUEST_CASE(incast_sender) {
    constexpr std::int64_t period = 100'000'000'000;
    constexpr std::int64_t warm_up = 2'000'000;
    constexpr std::int64_t span = 20'000'000;
    constexpr std::uint32_t size = 8192;
    Endpoint end;
    end.meet(argument);
    const std::int64_t start = (now_ns() / period + 1) * period;
    usleep((start - now_ns()) / 1000);
    for (int depth = 0; depth < 8; ++depth) {
        end.post(IBV_WR_RDMA_WRITE, 0, size);
    }
    std::int64_t bytes = 0;
    for (end.await_success(); now_ns() < start + warm_up + span; end.await_success()) {
        bytes += now_ns() > start + warm_up ? size : 0;
        end.post(IBV_WR_RDMA_WRITE, 0, size);
    }
    report(("bytes_" + std::to_string(getpid())).c_str(), bytes);
    end.barrier();
}
