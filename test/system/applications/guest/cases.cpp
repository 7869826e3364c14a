#include <unistd.h>

#include <array>
#include <cstdio>
#include <thread>

#include "hcasim/dv.h"
#include "test/kit/endpoint.h"

// No compiler would make this name, but an object file may hold any.
extern "C" void oddly_named(int laps) asm("\"<script>alert('x')</script>&amp;\"");

[[gnu::noinline]] void oddly_named(int laps) {
    for (volatile int left = laps; left > 0; left = left - 1) {
    }
}

namespace guest {
namespace {

constexpr int rounds = 200;

[[gnu::noinline]] void think(int laps) {
    for (volatile int lap = 0; lap < laps; lap = lap + 1) {
    }
}

void write_slot(Endpoint& end, int slot, std::uint64_t value) {
    reinterpret_cast<std::uint64_t*>(end.buffer)[64 + slot] = value;
    ibv_sge piece{reinterpret_cast<std::uintptr_t>(end.buffer) + 8 * (64 + std::size_t(slot)), 8,
                  end.mr->lkey};
    ibv_send_wr request = aimed_at(end.peer, IBV_WR_RDMA_WRITE);
    request.wr.rdma.remote_addr += 8 * std::size_t(slot);
    request.sg_list = &piece;
    request.num_sge = 1;
    request.send_flags = IBV_SEND_INLINE;
    post_on(end.qp, request);
}

void await_slot(const Endpoint& end, int slot, std::uint64_t value) {
    while (reinterpret_cast<volatile std::uint64_t*>(end.buffer)[slot] != value) {
    }
}

// Requests and answers are WRITEs, which each end finds by looking at its memory.
GUEST_CASE(written_calls) {
    constexpr int window = 4;
    Endpoint end;
    end.meet(argument);
    std::array<std::int64_t, rounds> began{};
    std::int64_t total = 0;
    for (int call = 0, sent = 0; call < rounds; ++call) {
        for (; !argument.empty() && sent < std::min(call + window, rounds); ++sent) {
            began.at(sent) = now_ns();
            write_slot(end, sent % window, sent + 1);
        }
        await_slot(end, call % window, call + 1);
        total += now_ns() - began.at(call);
        if (argument.empty()) {
            think(2000);
            write_slot(end, call % window, call + 1);
        }
    }
    end.barrier();
    report("round_trip_ns", total / rounds);
}

GUEST_CASE(divided_time) {
    const Loopback ends;
    for (int round = 0; round < rounds; ++round) {
        hcasimdv_begin_span("round");
        ends.near.post(IBV_WR_RDMA_WRITE);
        ends.near.await_success();
        hcasimdv_begin_span("work");
        hcasimdv_compute(3000);
        hcasimdv_end_span();
        hcasimdv_end_span();
        usleep(5);
    }
    report("ended_ns", now_ns());
}

GUEST_CASE(two_posters) {
    const Loopback one;
    const Loopback other;
    const auto post = [](const Loopback& ends, ibv_wr_opcode opcode, std::uint32_t size, int count) {
        ibv_sge piece{reinterpret_cast<std::uintptr_t>(ends.near.buffer), size, ends.near.mr->lkey};
        ibv_send_wr request = aimed_at(ends.near.peer, opcode);
        request.wr_id = 0xfedcba9876543210;
        request.sg_list = &piece;
        request.num_sge = 1;
        request.send_flags = IBV_SEND_SIGNALED;
        for (ibv_send_wr* refused = nullptr; count > 0; --count) {
            const int error = ibv_post_send(ends.near.qp, &request, &refused);
            constexpr int line_of_post = __LINE__ - 1;
            REQUIRE(error == 0);
            ends.near.await_success();
            think(100);
            report("line", count == 1 ? line_of_post : 0);
        }
    };
    std::thread reader([&] { post(other, IBV_WR_RDMA_READ, 512, 10); });
    reader.join();
    post(one, IBV_WR_RDMA_WRITE, 8, 30);
    report("ended_ns", now_ns());
}

GUEST_CASE(hostile_names) {
    const Loopback ends;
    pthread_setname_np(pthread_self(), "<b>\"\x1b[2J\xff");
    for (int round = 0; round < 20; ++round) {
        hcasimdv_begin_span("</td><script>\"\\\x1b[2J\n\xff");
        oddly_named(20000);
        ends.near.post(IBV_WR_RDMA_WRITE);
        ends.near.await_success();
        hcasimdv_end_span();
    }
}

}  // namespace
}  // namespace guest
