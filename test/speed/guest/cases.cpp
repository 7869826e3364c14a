// Each case takes its sizes from the variables that it names.
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <list>
#include <thread>
#include <utility>
#include <vector>

#include "test/kit/endpoint.h"

namespace guest {
namespace {

int setting(const char* name) {
    REQUIRE(std::getenv(name) != nullptr);
    return std::stoi(std::getenv(name));
}

// No write replaces one that its target has not had the chance to see.
GUEST_CASE(fresh_writes) {
    constexpr std::size_t slots = 512;
    constexpr int window = 64;
    Endpoint end;
    std::vector<std::uint8_t> memory(slots * Endpoint::buffer_size, 1);
    ibv_mr* small = end.mr;
    std::uint8_t* buffer = end.buffer;
    end.mr = ibv_reg_mr(end.pd, memory.data(), memory.size(), kit::all_access);
    end.buffer = memory.data();
    end.meet(argument);
    const int count = argument.empty() ? 0 : setting("COUNT");
    for (int posted = 0, completed = 0; completed < count; ++completed) {
        for (; posted < std::min(count, completed + window); ++posted) {
            end.post(IBV_WR_RDMA_WRITE, posted % slots * Endpoint::buffer_size, Endpoint::buffer_size);
        }
        end.await_success();
    }
    end.barrier();
    ibv_dereg_mr(std::exchange(end.mr, small));
    end.buffer = buffer;
}

GUEST_CASE(pipe_beside_idlers) {
    for (int idler = setting("IDLERS"); idler > 0; --idler) {
        std::thread([counter = eventfd(0, 0)] {
            eventfd_t value = 0;
            eventfd_read(counter, &value);
        }).detach();
    }
    usleep(100'000);
    std::array<int, 2> there{};
    std::array<int, 2> back{};
    REQUIRE(pipe(there.data()) == 0 && pipe(back.data()) == 0);
    const int count = setting("COUNT");
    std::thread echo([&] {
        char byte = 0;
        for (int round = 0; round < count; ++round) {
            REQUIRE(read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1);
        }
    });
    const std::int64_t began = now_ns();
    char byte = 0;
    for (int round = 0; round < count; ++round) {
        REQUIRE(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
    }
    report("took_ns", now_ns() - began);
    echo.join();
}

constexpr std::size_t call_slots = 4;
constexpr std::size_t slot_bytes = 256;

volatile std::uint32_t& slot_of(const Endpoint& end, std::size_t slot) {
    return *reinterpret_cast<volatile std::uint32_t*>(end.buffer + slot * slot_bytes);
}

void write_to_slot(const Endpoint& end, std::size_t slot, int count) {
    std::uint32_t mark = 1;
    ibv_sge piece{reinterpret_cast<std::uintptr_t>(&mark), sizeof mark, 0};
    ibv_send_wr request = aimed_at(end.peer, IBV_WR_RDMA_WRITE);
    request.wr.rdma.remote_addr += slot * slot_bytes;
    request.sg_list = &piece;
    request.num_sge = 1;
    request.send_flags = IBV_SEND_INLINE | (count % 32 == 0 ? IBV_SEND_SIGNALED : 0);
    post_on(end.qp, request);
    if (count % 32 == 0 && count > 0) {
        end.await_success();
    }
}

// Each of the server's threads scans its slots for a written request, and writes an answer.
GUEST_CASE(scanning_threads) {
    constexpr int threads = 4;
    std::array<Endpoint, threads> ends;
    ends[0].meet(argument);
    for (int index = 1; index < threads; ++index) {
        ends.at(index).connect(ends[0].exchange(ends.at(index).address()));
    }
    ends[0].barrier();
    const int rounds = setting("COUNT") / threads;
    std::list<std::thread> servers;
    for (int index = 0; index < threads && argument.empty(); ++index) {
        servers.emplace_back([&end = ends.at(index), rounds] {
            for (int served = 0, slot = 0; served < rounds; slot = (slot + 1) % call_slots) {
                if (slot_of(end, slot) != 0) {
                    slot_of(end, slot) = 0;
                    write_to_slot(end, slot, served++);
                }
            }
        });
    }
    for (int round = 0; round <= rounds && !argument.empty(); ++round) {
        for (const Endpoint& end : ends) {
            while (round > 0 && slot_of(end, (round - 1) % call_slots) == 0) {
            }
            slot_of(end, (round + call_slots - 1) % call_slots) = 0;
            if (round < rounds) {
                write_to_slot(end, round % call_slots, round);
            }
        }
    }
    for (std::thread& server : servers) {
        server.join();
    }
    ends[0].barrier();
}

}  // namespace
}  // namespace guest
