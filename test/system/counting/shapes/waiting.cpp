// Measures how late each shape of loop sees a write or a store. The variable SHAPE names the shape.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "test/kit/endpoint.h"
#include "test/system/counting/shapes/shapes.h"

using namespace guest;

namespace {

const WaitShape& chosen_shape() {
    const char* name = std::getenv("SHAPE");
    REQUIRE(name != nullptr && wait_shapes().count(name) == 1);
    return wait_shapes().at(name);
}

// Every slot gets its turn, in an order that suits no scan.
std::size_t slot_of(int round, const WaitShape& shape) {
    return static_cast<std::size_t>(round) * 389 % shape.slots;
}

struct Delays {
    std::int64_t least = INT64_MAX;
    std::int64_t most = 0;

    void note(std::int64_t delay) {
        least = std::min(least, delay);
        most = std::max(most, delay);
    }
    void tell() const {
        report("least_ns", least);
        report("most_ns", most);
    }
};

// Waits of many lengths, so that the news comes at every point of a lap, and to a loop in every state.
void dawdle(int round) {
    if (round % 8 == 7) {
        usleep(round == 15 ? 30'000 : 40 * round);
    }
    for (volatile int step = 0; step < 37 * round; step = step + 1) {
    }
}

// Fills one of the peer's slots with a mark and the time. The two share a cache line.
void send_mark(const Endpoint& end, std::size_t slot) {
    struct Note {
        std::int64_t mark;
        std::int64_t sent_ns;
    };
    Note note{1, 0};
    ibv_sge piece{reinterpret_cast<std::uint64_t>(&note), sizeof note, 0};
    ibv_send_wr request = aimed_at(end.peer, IBV_WR_RDMA_WRITE);
    request.wr.rdma.remote_addr += slot * Mailbox::slot_size;
    request.sg_list = &piece;
    request.num_sge = 1;
    request.send_flags = IBV_SEND_INLINE | IBV_SEND_SIGNALED;
    note.sent_ns = now_ns();
    post_on(end.qp, request);
}

std::int64_t take_mark(const Mailbox& box, const WaitShape& shape, std::size_t slot) {
    shape.wait(box);
    const std::int64_t seen_ns = now_ns();
    auto* words = reinterpret_cast<volatile std::int64_t*>(&box.slot(slot));
    const std::int64_t delay = seen_ns - words[1];
    REQUIRE(words[0] != 0);
    words[0] = words[1] = 0;
    return delay;
}

// The client reports the delays that it saw.
void bounce(const std::string& server, int rounds, bool dawdles) {
    const WaitShape& shape = chosen_shape();
    Endpoint end;
    const Mailbox box{end.buffer, ibv_create_cq(end.context, 1, nullptr, nullptr, 0)};
    end.meet(server);
    Delays delays;
    // The first rounds fetch contexts, and bind functions.
    for (int round = -2; round < rounds; ++round) {
        const std::size_t slot = slot_of(round + 2, shape);
        if (server.empty()) {
            take_mark(box, shape, slot);
            dawdle(dawdles ? std::max(round, 0) : 0);
            send_mark(end, slot);
        } else {
            send_mark(end, slot);
            const std::int64_t delay = take_mark(box, shape, slot);
            if (round >= 0) {
                delays.note(delay);
            }
        }
        end.await_success();
    }
    if (!server.empty()) {
        delays.tell();
    }
    end.barrier();
    ibv_destroy_cq(box.idle_cq);
}

}  // namespace

GUEST_CASE(names) {
    for (const auto& [name, shape] : wait_shapes()) {
        std::puts(name.c_str());
    }
}

GUEST_CASE(write) {
    bounce(argument, 32, true);
}

GUEST_CASE(round_trips) {
    bounce(argument, 200, false);
}

GUEST_CASE(store) {
    constexpr int rounds = 32;
    const WaitShape& shape = chosen_shape();
    const Endpoint end;
    const Mailbox box{end.buffer, end.cq};
    std::thread storer([&] {
        for (int round = -2; round < rounds; ++round) {
            usleep(20);
            dawdle(std::max(round, 0));
            auto* words = reinterpret_cast<volatile std::int64_t*>(&box.slot(slot_of(round + 2, shape)));
            const std::int64_t sent_ns = now_ns();
            words[0] = 1;
            words[1] = sent_ns;
        }
    });
    Delays delays;
    for (int round = -2; round < rounds; ++round) {
        const std::int64_t delay = take_mark(box, shape, slot_of(round + 2, shape));
        if (round >= 0) {
            delays.note(delay);
        }
    }
    storer.join();
    delays.tell();
}

GUEST_CASE(ten_seconds) {
    const Endpoint end;
    const Mailbox box{end.buffer, end.cq};
    std::int64_t stored_ns = 0;
    std::thread storer([&] {
        sleep(10);
        stored_ns = now_ns();
        box.slot(0) = 1;
    });
    chosen_shape().wait(box);
    const std::int64_t seen_ns = now_ns();
    storer.join();
    report("late_ns", seen_ns - stored_ns);
}
