// What lets the simulator spare threads their turns must change nothing that they see.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <map>
#include <thread>

#include "test/kit/endpoint.h"

namespace guest {
namespace {

struct Pipe {
    Pipe() { REQUIRE(pipe(ends.data()) == 0); }

    std::array<int, 2> ends{};
};

void make_unrelated_traffic() {
    const Pipe other;
    char byte = 0;
    for (int round = 0; round < 20; ++round) {
        REQUIRE(write(other.ends[1], &byte, 1) == 1 && read(other.ends[0], &byte, 1) == 1);
        usleep(10);
    }
}

void wait_by_epoll(int reader) {
    const int set = epoll_create1(0);
    epoll_event event{EPOLLIN | EPOLLET, {}};
    REQUIRE(epoll_ctl(set, EPOLL_CTL_ADD, reader, &event) == 0 && epoll_wait(set, &event, 1, -1) == 1);
}

GUEST_CASE(long_waits_for_descriptors) {
    const std::map<std::string, std::function<void(int)>> waits = {
        {"read", [](int reader) { REQUIRE(read(reader, std::array<char, 1>().data(), 1) >= 0); }},
        {"poll",
         [](int reader) {
             REQUIRE(poll(std::array{pollfd{reader, POLLIN, 0}}.data(), 1, -1) == 1);
         }},
        {"select",
         [](int reader) {
             fd_set readers{};
             FD_SET(reader, &readers);
             REQUIRE(select(reader + 1, &readers, nullptr, nullptr, nullptr) == 1);
         }},
        {"epoll", wait_by_epoll},
    };
    for (const auto& [name, wait] : waits) {
        for (const bool closes : {false, true}) {
            const Pipe pipe;
            std::int64_t woken = 0;
            std::thread waiter([&, &wait = wait] {
                wait(pipe.ends[0]);
                woken = now_ns();
            });
            make_unrelated_traffic();
            REQUIRE(woken == 0);
            REQUIRE(closes ? close(pipe.ends[1]) == 0 : write(pipe.ends[1], "x", 1) == 1);
            const std::int64_t written = now_ns();
            waiter.join();
            report((name + (closes ? "_closed" : "")).c_str(), woken - written);
        }
    }
}

// The client only posts and computes, and its peer has never sent. Then the peer wakes up, and writes.
GUEST_CASE(first_write_of_a_silent_peer) {
    Endpoint end;
    end.meet(argument);
    if (argument.empty()) {
        usleep(50);
        *reinterpret_cast<std::int64_t*>(end.buffer) = now_ns();
        end.post(IBV_WR_RDMA_WRITE, 0, 8, IBV_SEND_INLINE);
        end.await_success();
    } else {
        end.post(IBV_WR_RDMA_WRITE, 64);
        const auto& posted_at = *reinterpret_cast<volatile std::int64_t*>(end.buffer);
        // It counts, so it is never parked.
        volatile int laps = 0;
        while (posted_at == 0) {
            laps = laps + 1;
        }
        report("latency_ns", now_ns() - posted_at);
    }
    end.barrier();
}

}  // namespace
}  // namespace guest
