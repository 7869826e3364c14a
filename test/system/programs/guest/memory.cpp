// Pinned pages, large rings, and what lies in the send queue.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <random>

#include "test/kit/endpoint.h"

using namespace guest;

namespace {

// No verb gives the ring's address, so post an inline WRITE and look for its bytes. It is the ring's first
// WQE.
std::uint8_t* find_send_queue(const Endpoint& end) {
    constexpr std::size_t payload_offset = 36;
    constexpr std::string_view mark = "find the ring";
    std::copy(mark.begin(), mark.end(), end.buffer);
    end.post(IBV_WR_RDMA_WRITE, 0, mark.size(), IBV_SEND_INLINE);
    end.await_success();
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        char* rest = nullptr;
        auto* page = reinterpret_cast<std::uint8_t*>(std::strtoul(line.c_str(), &rest, 16));
        const auto* stop = reinterpret_cast<std::uint8_t*>(std::strtoul(rest + 1, &rest, 16));
        for (; std::strncmp(rest, " rw-p", 5) == 0 && page < stop; page += 4096) {
            if (page[3] == 0x08 && std::memcmp(page + payload_offset, mark.data(), mark.size()) == 0) {
                return page;
            }
        }
    }
    REQUIRE(false);
    return nullptr;
}

void post_random_request(const Endpoint& end, std::mt19937& random, std::uint64_t base) {
    constexpr std::array opcodes = {
        IBV_WR_SEND,      IBV_WR_SEND_WITH_IMM,      IBV_WR_RDMA_WRITE,          IBV_WR_RDMA_WRITE_WITH_IMM,
        IBV_WR_RDMA_READ, IBV_WR_ATOMIC_CMP_AND_SWP, IBV_WR_ATOMIC_FETCH_AND_ADD};
    std::array<ibv_sge, 4> pieces{};
    ibv_send_wr request{};
    request.opcode = opcodes[random() % opcodes.size()];
    request.send_flags = IBV_SEND_SIGNALED | (random() & (IBV_SEND_FENCE | IBV_SEND_SOLICITED));
    request.imm_data = random();
    request.sg_list = pieces.data();
    request.num_sge = static_cast<int>(random() % 5);
    for (ibv_sge& piece : pieces) {
        piece = {base + random() % 1000, static_cast<std::uint32_t>(random() % 60), end.mr->lkey};
        // The card fails a READ with an empty piece.
        piece.length += request.opcode == IBV_WR_RDMA_READ ? 1 : 0;
    }
    request.wr.rdma = {end.peer.buffer + random() % 1000, end.peer.rkey};
    if (request.opcode >= IBV_WR_ATOMIC_CMP_AND_SWP) {
        request.num_sge = 1;
        pieces[0].length = 8;
        request.wr.atomic = {end.peer.buffer + random() % 100 * 8, random(), random(), end.peer.rkey};
    } else if (request.opcode != IBV_WR_RDMA_READ && random() % 2 == 0) {
        request.send_flags |= IBV_SEND_INLINE;
    }
    // One time in three, a chain of two.
    ibv_send_wr before = request;
    before.send_flags &= ~IBV_SEND_SIGNALED;
    before.next = &request;
    ibv_send_wr* refused = nullptr;
    REQUIRE(ibv_post_send(end.qp, random() % 3 == 0 ? &before : &request, &refused) == 0);
}

}  // namespace

GUEST_CASE(remap) {
    const Loopback link;
    link.near.buffer[0] = 42;
    link.far.buffer[1] = 43;
    REQUIRE(munmap(link.far.buffer, Endpoint::buffer_size) == 0);
    REQUIRE(mmap(link.far.buffer, Endpoint::buffer_size, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == link.far.buffer);
    link.near.post(IBV_WR_RDMA_WRITE, 0, 1);
    link.near.await_success();
    report("new_mapping", link.far.buffer[0]);
    link.near.buffer[0] = 0;
    link.near.post(IBV_WR_RDMA_READ, 0, 2);
    link.near.await_success();
    report("written_to_pinned_page", link.near.buffer[0]);
    report("kept_in_pinned_page", link.near.buffer[1]);
}

// free() unmaps a large block by itself, and malloc() then maps the same address again.
GUEST_CASE(free_and_malloc) {
    constexpr std::size_t size = 64 << 20;
    Loopback link;
    void* first = std::malloc(size);
    ibv_mr* region = ibv_reg_mr(link.far.pd, first, size, kit::all_access);
    link.near.peer.buffer = reinterpret_cast<std::uint64_t>(region->addr);
    link.near.peer.rkey = region->rkey;
    std::free(first);
    auto* second = static_cast<volatile std::uint8_t*>(std::calloc(size, 1));
    REQUIRE(second == region->addr);
    link.near.buffer[0] = 42;
    link.near.post(IBV_WR_RDMA_WRITE);
    link.near.await_success();
    report("new_mapping", second[0]);
    ibv_dereg_mr(region);
}

GUEST_CASE(largest_cq) {
    ibv_device_attr device{};
    REQUIRE(ibv_query_device(Endpoint().context, &device) == 0);
    EndpointOptions options;
    options.cq_entries = device.max_cqe;
    Endpoint end(options);
    end.connect(end.address());
    for (int round = 0; round < 1000; ++round) {
        end.post(IBV_WR_RDMA_WRITE);
        end.await_success();
    }
    report("entries", end.cq->cqe);
}

// Overwrites a posted WQE, all but its owner bit, before the adapter has fetched it.
GUEST_CASE(garbage_wqes) {
    std::mt19937 random(1);
    int errors = 0;
    for (int round = 0; round < 40; ++round) {
        const Loopback link;
        std::uint8_t* ring = find_send_queue(link.near);
        constexpr std::size_t stride = 128;
        link.near.post(IBV_WR_RDMA_WRITE);
        // Half of the rounds keep the control segment, so that the garbage gets further.
        std::generate(ring + stride + (round % 2 == 0 ? 1 : 16), ring + 2 * stride, std::ref(random));
        link.near.post(IBV_WR_RDMA_WRITE);
        errors += link.near.await().status != IBV_WC_SUCCESS ? 1 : 0;
        // A later search must not find this ring's remains.
        ring[3] = 0;
    }
    report("errors", errors);
}

// Prints the whole ring after each of a series of posts. Buffers lie at fixed addresses, as WQEs hold them.
GUEST_CASE(dump_wqes) {
    constexpr std::uint64_t base = 0x10000000;
    constexpr std::size_t ring_size = std::size_t{512} * 512;
    EndpointOptions options;
    options.max_inline = 256;
    options.max_sge = 4;
    Loopback link(options);
    const std::uint8_t* ring = find_send_queue(link.near);
    auto* fixed = static_cast<std::uint8_t*>(mmap(reinterpret_cast<void*>(base), 8192, PROT_READ | PROT_WRITE,
                                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
    std::mt19937 random(std::stoul(argument));
    std::generate_n(fixed, 8192, std::ref(random));
    REQUIRE(ibv_dereg_mr(link.near.mr) == 0);
    REQUIRE(link.near.mr = ibv_reg_mr(link.near.pd, fixed, 4096, kit::all_access));
    ibv_mr* target = ibv_reg_mr(link.far.pd, fixed + 4096, 4096, kit::all_access);
    link.near.peer.buffer = base + 4096;
    link.near.peer.rkey = target->rkey;
    // The first WQE holds an address that differs from run to run.
    std::fill_n(const_cast<std::uint8_t*>(ring) + 16, 8, 0);

    int receives = 0;
    for (int round = 0; round < 1000; ++round) {
        for (; receives < 8; ++receives) {
            link.far.post_receive(0, 1024);
        }
        post_random_request(link.near, random, base);
        link.near.await_success();
        std::array<ibv_wc, 8> taken{};
        receives -= ibv_poll_cq(link.far.cq, taken.size(), taken.data());
        const std::string_view bytes(reinterpret_cast<const char*>(ring), ring_size);
        std::printf("%016zx\n", std::hash<std::string_view>()(bytes));
    }
    ibv_dereg_mr(target);
}
