// Waits that are hangs, and waits that only look like one.
#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "test/system/diagnoses/guest/side.h"

using guest::report;
using guest::Side;

GUEST_CASE(both_poll) {
    Side(argument).await();
}

GUEST_CASE(spins_on_memory) {
    const Side side(argument);
    while (side.is_client && *static_cast<volatile std::uint8_t*>(side.buffer) == 0) {
    }
    side.barrier();
}

GUEST_CASE(deadlock) {
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const auto take = [](void* held) -> void* {
        pthread_mutex_lock(static_cast<pthread_mutex_t*>(held));
        return nullptr;
    };
    pthread_t other{};
    REQUIRE(pthread_create(&other, nullptr, take, &lock) == 0);
    pthread_join(other, nullptr);
}

GUEST_CASE(gives_up_polling) {
    const guest::Endpoint endpoint;
    ibv_wc completion{};
    for (int i = 0; i < 2'000'000; ++i) {
        REQUIRE(ibv_poll_cq(endpoint.cq, 1, &completion) == 0);
    }
}

GUEST_CASE(polls_with_a_deadline) {
    const guest::Endpoint endpoint;
    ibv_wc completion{};
    for (const std::int64_t end = guest::now_ns() + 20'000'000'000; guest::now_ns() < end;) {
        REQUIRE(ibv_poll_cq(endpoint.cq, 1, &completion) == 0);
    }
}

GUEST_CASE(peer_sleeps_long) {
    const Side side(argument);
    side.post_receive();
    if (!side.is_client) {
        sleep(20);
        side.post(IBV_WR_SEND);
    }
    report("status", side.await().status);
    side.barrier();
}

GUEST_CASE(naps_between_polls) {
    const guest::Endpoint endpoint;
    for (ibv_wc completion{}; ibv_poll_cq(endpoint.cq, 1, &completion) == 0;) {
        usleep(10'000);
    }
}

GUEST_CASE(listens) {
    const guest::Endpoint endpoint;
    sockaddr_in address{AF_INET, htons(18515), {}, {}};
    pollfd own{socket(AF_INET, SOCK_STREAM, 0), POLLIN, 0};
    REQUIRE(bind(own.fd, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 &&
            listen(own.fd, 1) == 0);
    REQUIRE(argument == "poll" ? poll(&own, 1, -1) > 0 : accept(own.fd, nullptr, nullptr) >= 0);
}
