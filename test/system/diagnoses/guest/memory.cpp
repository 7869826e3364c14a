// Mistakes with keys and buffers.
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "test/system/diagnoses/guest/side.h"

using guest::report;
using guest::Side;

namespace {

// The client writes with the key that the server makes.
void write_with(Side& side, const std::function<std::int64_t()>& make_key, std::uint64_t offset = 0) {
    ibv_send_wr request = side.request(IBV_WR_RDMA_WRITE, 16);
    request.wr.rdma = {side.peer.buffer + offset, static_cast<std::uint32_t>(side.from_server(make_key))};
    side.run(request);
    report("peer_event", side.from_server([&] { return side.next_async_event(); }));
}

void write_to_region(const std::string& server, bool in_own_pd, int access, std::uint64_t offset = 0) {
    Side side(server);
    ibv_pd* other = ibv_alloc_pd(side.context);
    ibv_mr* region = ibv_reg_mr(in_own_pd ? side.pd : other, side.buffer, 4096, access);
    const auto key_of_region = [&] { return region->rkey; };
    write_with(side, key_of_region, offset);
    REQUIRE(ibv_dereg_mr(region) == 0 && ibv_dealloc_pd(other) == 0);
}

// Returns the first byte that the server then has.
std::int64_t send_and_overwrite(const std::string& server, bool too_soon) {
    Side side(server);
    side.post_receive();
    side.barrier();
    if (side.is_client) {
        side.buffer[0] = 1;
        side.post(IBV_WR_SEND);
        side.buffer[0] = too_soon ? 2 : 1;
    }
    side.await_success();
    side.buffer[0] = side.is_client ? 3 : side.buffer[0];
    return side.from_server([&] { return side.buffer[0]; });
}

}  // namespace

GUEST_CASE(stale_rkey) {
    Side side(argument);
    write_with(side, [&] {
        ibv_mr* region = ibv_reg_mr(side.pd, side.buffer, 4096, kit::all_access);
        const std::uint32_t key = region->rkey;
        REQUIRE(ibv_dereg_mr(region) == 0);
        return key;
    });
}

GUEST_CASE(assumes_equal_keys) {
    Side side(argument);
    ibv_send_wr request = side.request(IBV_WR_RDMA_WRITE);
    request.wr.rdma.rkey = side.mr->rkey;
    side.run(request);
}

GUEST_CASE(other_pd) {
    write_to_region(argument, false, kit::all_access);
}

GUEST_CASE(beyond_remote_region) {
    write_to_region(argument, true, kit::all_access, 4090);
}

GUEST_CASE(read_only_region) {
    write_to_region(argument, true, IBV_ACCESS_REMOTE_READ);
}

GUEST_CASE(qp_lacks_right) {
    Side side(argument);
    side.reconnect({}, [](ibv_qp_attr& set) { set.qp_access_flags = IBV_ACCESS_REMOTE_WRITE; });
    side.run(side.request(IBV_WR_RDMA_READ));
}

GUEST_CASE(beyond_local_region) {
    Side side(argument);
    const ibv_send_wr request = side.request(IBV_WR_RDMA_WRITE, 100);
    side.piece.addr += Side::buffer_size - 50;
    side.run(request);
}

GUEST_CASE(reuses_buffer) {
    report("arrived", send_and_overwrite(argument, true));
}

GUEST_CASE(reuses_buffer_in_time) {
    report("arrived", send_and_overwrite(argument, false));
}

GUEST_CASE(forwards_a_read) {
    Side side(argument);
    side.buffer[0] = side.is_client ? 0 : 9;
    side.barrier();
    if (side.is_client) {
        side.post(IBV_WR_RDMA_READ);
        side.post(IBV_WR_RDMA_WRITE, 0, 8, IBV_SEND_FENCE);
        side.await_success();
        side.await_success();
    }
    side.barrier();
    report("arrived", side.from_server([&] { return side.buffer[0]; }));
}

GUEST_CASE(unmaps_buffer) {
    Side side(argument);
    side.buffer[0] = side.is_client ? 5 : 0;
    REQUIRE(side.is_client || mmap(side.buffer, 4096, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == side.buffer);
    side.run(side.request(IBV_WR_RDMA_WRITE));
    report("arrived", side.from_server([&] { return side.buffer[0]; }));
}

GUEST_CASE(frees_buffer) {
    constexpr std::size_t size = 1 << 22;
    Side side(argument);
    void* block = std::malloc(size);
    ibv_mr* region = ibv_reg_mr(side.pd, block, size, 0);
    const ibv_send_wr request = side.request(IBV_WR_RDMA_WRITE);
    side.piece = {reinterpret_cast<std::uint64_t>(block), 8, region->lkey};
    std::free(block);
    side.run(request);
    REQUIRE(ibv_dereg_mr(region) == 0);
}

GUEST_CASE(registers_64_mib) {
    constexpr std::size_t size = 1 << 26;
    const Side side(argument);
    void* block = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ibv_mr* region = ibv_reg_mr(side.pd, block, size, 0);
    report("error", region == nullptr ? errno : ibv_dereg_mr(region));
}
