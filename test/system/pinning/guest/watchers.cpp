// A client looks for a server's write through another mapping than the one that it registered.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#include "test/system/pinning/guest/target.h"

using namespace guest;

namespace {

constexpr std::int64_t delay_ns = 3'000'000;

// The server sends the time of its post.
void write_later(Endpoint& end) {
    end.meet("");
    usleep(delay_ns / 1000);
    *reinterpret_cast<std::int64_t*>(end.buffer) = now_ns();
    end.post(IBV_WR_RDMA_WRITE);
    end.await_success();
}

// Returns a second mapping of the new buffer.
volatile std::int64_t* offer_shared_memory(Endpoint& end, const std::string& server) {
    REQUIRE(ibv_dereg_mr(end.mr) == 0);
    end.buffer = map_fresh(Endpoint::buffer_size, MAP_SHARED);
    REQUIRE(end.mr = ibv_reg_mr(end.pd, end.buffer, Endpoint::buffer_size, kit::all_access));
    end.meet(server);
    return reinterpret_cast<std::int64_t*>(as_bytes(mremap(end.buffer, 0, page, MREMAP_MAYMOVE)));
}

void spin_on(const volatile std::int64_t* word) {
    while (*word == 0) {
    }
    report("latency_ns", now_ns() - *word);
}

template <typename Look>
void watch(const std::string& server, Look look) {
    Endpoint end;
    if (server.empty()) {
        write_later(end);
    } else {
        look(end, offer_shared_memory(end, server));
    }
}

}  // namespace

GUEST_CASE(spins_on_second_mapping) {
    watch(argument, [](Endpoint&, volatile std::int64_t* word) { spin_on(word); });
}

GUEST_CASE(spins_after_unmapping) {
    watch(argument, [](Endpoint& end, volatile std::int64_t* word) {
        REQUIRE(munmap(end.buffer, Endpoint::buffer_size) == 0);
        spin_on(word);
    });
}

GUEST_CASE(child_spins) {
    watch(argument, [](Endpoint&, volatile std::int64_t* word) {
        if (fork() == 0) {
            spin_on(word);
            std::fflush(stdout);
            _exit(0);
        }
        REQUIRE(wait(nullptr) > 0);
    });
}

// This loop never repeats itself, so it is a long computation.
GUEST_CASE(computes_beside_second_mapping) {
    watch(argument, [](Endpoint&, volatile std::int64_t* word) {
        for (volatile std::uint64_t state = 1; *word == 0;) {
            state = state * 6364136223846793005 + 1;
        }
        spin_on(word);
    });
}

// As a daemon does. The child keeps the device open, and so the QP and the region alive.
GUEST_CASE(outlives_parent) {
    Endpoint end;
    if (argument.empty()) {
        write_later(end);
        usleep(delay_ns / 1000);
        return;
    }
    const volatile std::int64_t* word = offer_shared_memory(end, argument);
    if (fork() == 0) {
        spin_on(word);
        std::fflush(stdout);
    }
    _exit(0);
}
