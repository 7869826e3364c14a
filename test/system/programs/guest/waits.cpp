// The ways in which programs wait for the adapter.
#include <dlfcn.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <ctime>
#include <fstream>

#include "test/kit/endpoint.h"

using namespace guest;

namespace {

// The client writes each slot in turn. The server waits in `await_slot`, and answers in the same slot.
template <class Wait>
void echo_writes(const std::string& server, Wait await_slot) {
    constexpr std::size_t rounds = 20;
    Endpoint end;
    end.meet(server);
    const std::int64_t began = now_ns();
    for (std::size_t slot = 0; slot < rounds; ++slot) {
        const volatile std::uint8_t* slots = end.buffer;
        if (server.empty()) {
            REQUIRE(await_slot(slots) == slot);
            end.buffer[slot] = 2;
        } else {
            end.buffer[slot] = 1;
        }
        end.post(IBV_WR_RDMA_WRITE, slot, 1, IBV_SEND_INLINE);
        end.await_success();
        while (slots[slot] != 2) {
        }
    }
    report("round_ns", (now_ns() - began) / std::int64_t{rounds});
    end.barrier();
}

bool is_in_program([[maybe_unused]] const void* context) {
#if defined(__x86_64__)
    Dl_info faulting{};
    Dl_info own{};
    dladdr(reinterpret_cast<void*>(static_cast<const ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP]),
           &faulting);
    dladdr(reinterpret_cast<void*>(&is_in_program), &own);
    return faulting.dli_fbase == own.dli_fbase;
#else
    return true;
#endif
}

// The simulated clocks stand still while a program computes, so this asks the host's kernel.
double host_cpu_seconds() {
    std::ifstream status("/proc/self/stat");
    std::string field;
    for (int i = 0; i < 14; ++i) {
        status >> field;
    }
    return std::stod(field) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

}  // namespace

GUEST_CASE(loopback) {
    const Loopback link;
    std::memcpy(link.near.buffer, "hello", 6);
    link.far.post_receive();
    const std::int64_t began = now_ns();
    link.near.post(IBV_WR_SEND, 0, 6);
    REQUIRE(link.far.await().byte_len == 6 && std::memcmp(link.far.buffer, "hello", 6) == 0);
    report("latency_ns", now_ns() - began);
    link.near.await_success();
}

GUEST_CASE(epoll) {
    EndpointOptions options;
    options.has_channel = true;
    const Loopback link(options);
    const int set = epoll_create1(0);
    epoll_event event{EPOLLIN | EPOLLET, {}};
    REQUIRE(epoll_ctl(set, EPOLL_CTL_ADD, link.near.channel->fd, &event) == 0);
    const std::int64_t began = now_ns();
    for (int round = 0; round < 20; ++round) {
        REQUIRE(ibv_req_notify_cq(link.near.cq, 0) == 0);
        link.near.post(IBV_WR_RDMA_WRITE);
        REQUIRE(epoll_wait(set, &event, 1, 1000) == 1);
        ibv_cq* cq = nullptr;
        void* cookie = nullptr;
        REQUIRE(ibv_get_cq_event(link.near.channel, &cq, &cookie) == 0 && cq == link.near.cq);
        ibv_ack_cq_events(cq, 1);
        link.near.await_success();
    }
    const std::int64_t ended = now_ns();
    report("round_ns", (ended - began) / 20);
    REQUIRE(epoll_wait(set, &event, 1, 1000) == 0);
    report("timeout_ns", now_ns() - ended);
}

GUEST_CASE(poll_with_timeout) {
    Endpoint end;
    end.meet(argument);
    for (const std::int64_t limit : {50'000L, 2'000'000'000L}) {
        const std::int64_t began = now_ns();
        ibv_wc completion{};
        while (now_ns() - began < limit) {
            REQUIRE(ibv_poll_cq(end.cq, 1, &completion) == 0);
        }
        report(limit < 1'000'000 ? "short_ns" : "long_ns", now_ns() - began);
    }
    end.barrier();
}

GUEST_CASE(counted_polls) {
    const Loopback link;
    ibv_wc completion{};
    const std::int64_t began = now_ns();
    for (int poll = 0; poll < 10'000; ++poll) {
        REQUIRE(ibv_poll_cq(link.near.cq, 1, &completion) == 0);
    }
    report("poll_ns", (now_ns() - began) / 10'000);
}

GUEST_CASE(plain_spin) {
    std::size_t next = 0;
    echo_writes(argument, [&](const volatile std::uint8_t* slots) {
        while (slots[next] != 1) {
        }
        return next++;
    });
}

// By the last round the spin is expected, so hcasim runs into the fault before the program does.
GUEST_CASE(spin_that_faults) {
    static volatile std::uint8_t* page = nullptr;
    static volatile std::sig_atomic_t faults_of_the_program = 0;
    page = static_cast<std::uint8_t*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    struct sigaction action = {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int, siginfo_t* info, void* context) {
        faults_of_the_program =
            faults_of_the_program + (info->si_addr == page && is_in_program(context) ? 1 : 0);
        mprotect(const_cast<std::uint8_t*>(page), 4096, PROT_READ);
    };
    sigaction(SIGSEGV, &action, nullptr);
    std::size_t next = 0;
    echo_writes(argument, [&](const volatile std::uint8_t* slots) {
        const volatile std::uint8_t* zero = next == 19 ? page : slots + 100;
        while (slots[next] + *zero != 1) {
        }
        return next++;
    });
    REQUIRE(faults_of_the_program == (argument.empty() ? 1 : 0));
}

GUEST_CASE(scanning_spin) {
    echo_writes(argument, [](const volatile std::uint8_t* slots) {
        std::size_t slot = 0;
        while (slots[slot] != 1) {
            slot = (slot + 1) % 128;
        }
        return slot;
    });
}

GUEST_CASE(counting_spin) {
    std::size_t next = 0;
    echo_writes(argument, [&](const volatile std::uint8_t* slots) {
        static volatile std::uint64_t spins = 0;
        while (slots[next] != 1) {
            spins = spins + 1;
        }
        return next++;
    });
}

// The server writes words of eight equal bytes, while the client scans for them.
GUEST_CASE(whole_words) {
    constexpr std::uint64_t ones = 0x0101'0101'0101'0101;
    constexpr std::size_t slots = 8;
    Endpoint end;
    end.meet(argument);
    auto* words = reinterpret_cast<volatile std::uint64_t*>(end.buffer);
    int torn = 0;
    for (std::uint64_t round = 1; round <= 40; ++round) {
        if (argument.empty()) {
            usleep(10);
            words[round % slots] = round * ones;
            end.post(IBV_WR_RDMA_WRITE, round % slots * 8, 8, IBV_SEND_INLINE);
            end.await_success();
        } else {
            std::uint64_t seen = 0;
            for (std::size_t laps = 0; seen == 0; laps = (laps + 1) % 4096) {
                seen = words[laps % slots];
            }
            torn += seen != round * ones ? 1 : 0;
            words[round % slots] = 0;
        }
        end.barrier();
    }
    report("torn", torn);
}

// Each burst is far too short for the watchdog to see.
GUEST_CASE(short_computations) {
    const Loopback link;
    for (const double began = host_cpu_seconds(); host_cpu_seconds() < began + 1.5;) {
        for (int burst = 0; burst < 500; ++burst) {
            for (volatile int step = 0; step < 40'000; step = step + 1) {
            }
            link.near.post(IBV_WR_RDMA_WRITE);
            link.near.await_success();
        }
    }
}

GUEST_CASE(long_computation) {
    Endpoint end;
    end.post_receive();
    end.meet(argument);
    if (argument.empty()) {
        for (const double began = host_cpu_seconds(); host_cpu_seconds() < began + 1;) {
            for (volatile int i = 0; i < 10'000'000; i = i + 1) {
            }
        }
        end.post(IBV_WR_SEND);
        end.await_success();
    } else {
        const std::int64_t began = now_ns();
        ibv_wc completion{};
        while (ibv_poll_cq(end.cq, 1, &completion) == 0) {
            REQUIRE(now_ns() - began < 5'000'000);
        }
        report("waited_ns", now_ns() - began);
    }
    end.barrier();
}

GUEST_CASE(wait_then_poll_once) {
    const Loopback link;
    ibv_wc completion{};
    link.near.post(IBV_WR_RDMA_WRITE);
    report("at_once", ibv_poll_cq(link.near.cq, 1, &completion));
    spin_for_ns(10'000);
    report("after_spin", ibv_poll_cq(link.near.cq, 1, &completion));
    link.near.post(IBV_WR_RDMA_WRITE);
    usleep(10);
    report("after_sleep", ibv_poll_cq(link.near.cq, 1, &completion));
}

// The receive is posted so many nanoseconds after the send. An RNR NAK is fatal here.
GUEST_CASE(late_receive) {
    EndpointOptions options;
    options.rnr_retries = 0;
    const Loopback link(options);
    // The first request waits for contexts to be fetched, which would give the receive more time.
    link.near.post(IBV_WR_RDMA_WRITE, 0, 8, IBV_SEND_INLINE);
    link.near.await_success();
    link.near.post(IBV_WR_SEND, 0, 8, IBV_SEND_INLINE);
    spin_for_ns(std::stol(argument));
    link.far.post_receive();
    report("status", link.near.await().status);
}

GUEST_CASE(endless_traffic) {
    Endpoint end;
    end.meet(argument);
    report("pid", getpid());
    std::fflush(stdout);
    report("unflushed", 1);
    for (;;) {
        end.post(IBV_WR_RDMA_WRITE);
        end.await_success();
    }
}
