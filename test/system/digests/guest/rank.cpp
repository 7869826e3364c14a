#include "test/system/digests/guest/rank.h"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <utility>

namespace guest {
namespace {

constexpr std::int64_t second_ns = 1'000'000'000;

void sleep_until(std::int64_t moment_ns) {
    REQUIRE(now_ns() < moment_ns);
    const timespec moment{moment_ns / second_ns, moment_ns % second_ns};
    REQUIRE(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &moment, nullptr) == 0);
}

int own_node() {
    std::array<char, 64> name{};
    int node = 0;
    REQUIRE(gethostname(name.data(), name.size()) == 0 && std::sscanf(name.data(), "node%d", &node) == 1);
    return node;
}

// Before the endpoint touches its memory, since the core decides where that lies.
const EndpointOptions& once_pinned(const EndpointOptions& options) {
    pin_to_core(4);
    return options;
}

template <typename Post, typename Queue>
void post_receives(const Rank& rank, Post post, Queue* queue, int count) {
    ibv_sge room{reinterpret_cast<std::uint64_t>(rank.buffer), Rank::buffer_size, rank.mr->lkey};
    ibv_recv_wr receive{0, nullptr, &room, 1};
    ibv_recv_wr* refused = nullptr;
    for (int posted = 0; posted < count; ++posted) {
        REQUIRE(post(queue, &receive, &refused) == 0);
    }
}

}  // namespace

void await_line(std::int64_t later_ns) {
    sleep_until(starting_line_ns + later_ns);
}

void finish() {
    await_line(4 * second_ns);
    _exit(0);
}

void pin_to_core(int core) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(core, &cores);
    REQUIRE(sched_setaffinity(0, sizeof cores, &cores) == 0);
}

Rank::Rank(std::string directory, const EndpointOptions& wanted)
    : Endpoint(once_pinned(wanted)), node(own_node()), directory_(std::move(directory)) {
    trade(qp->qp_num, partner());
    connect(peer);
}

std::uint32_t Rank::trade(std::uint32_t number, int other) {
    ++trades_;
    const auto file_of = [&](int owner) {
        return directory_ + "/" + std::to_string(owner) + "." + std::to_string(trades_);
    };
    const Address own = address();
    std::ofstream(file_of(node)) << own.lid << ' ' << number << ' ' << own.rkey << ' ' << own.buffer;
    constexpr std::int64_t turn_ns = 20'000'000;
    sleep_until(starting_line_ns - 3 * second_ns / 4 + trades_ * turn_ns);
    REQUIRE(std::ifstream(file_of(other)) >> peer.lid >> peer.qpn >> peer.rkey >> peer.buffer);
    return peer.qpn;
}

ibv_qp* Rank::connected_qp(ibv_qp_type type, ibv_srq* srq) {
    ibv_qp* made = kit::create_qp(pd, cq, type, {64, 64, 4, 1, 64}, srq);
    REQUIRE(made);
    partner_qpn = trade(made->qp_num, partner());
    REQUIRE(kit::bring_up(made, kit::attributes_towards(peer.lid, partner_qpn)) == 0);
    return made;
}

ibv_send_wr& Rank::request(ibv_wr_opcode opcode, std::uint32_t size, unsigned flags) {
    piece_ = {reinterpret_cast<std::uint64_t>(buffer), size, mr->lkey};
    request_ = aimed_at(peer, opcode);
    request_.sg_list = &piece_;
    request_.num_sge = size > 0 ? 1 : 0;
    request_.send_flags = flags | IBV_SEND_SIGNALED;
    return request_;
}

void Rank::receive_on(ibv_qp* target, int count) const {
    post_receives(*this, ibv_post_recv, target, count);
}

void Rank::receive_on(ibv_srq* target, int count) const {
    post_receives(*this, ibv_post_srq_recv, target, count);
}

ibv_wc_status Rank::await_status() const {
    static const bool naps = std::getenv("NAP_BETWEEN_POLLS") != nullptr;
    ibv_wc completion{};
    while (ibv_poll_cq(cq, 1, &completion) == 0) {
        const timespec nap{0, 100};
        REQUIRE(!naps || nanosleep(&nap, nullptr) == 0);
    }
    return completion.status;
}

void Rank::await_successes(int count) const {
    for (int taken = 0; taken < count; ++taken) {
        REQUIRE(await_status() == IBV_WC_SUCCESS);
    }
}

void Rank::carry(ibv_qp* over, ibv_send_wr& sent) const {
    if (leads()) {
        post_on(over, sent);
    }
    await_successes(leads() || takes_receive(sent.opcode) ? 1 : 0);
}

}  // namespace guest
