// A registered range that the adapter reads and writes through a loopback.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "test/kit/endpoint.h"

namespace guest {

inline constexpr std::size_t page = 4096;
inline constexpr std::size_t target_size = 4 * page;
inline constexpr int read_write = PROT_READ | PROT_WRITE;

inline std::uint8_t* as_bytes(void* mapping) {
    REQUIRE(mapping != MAP_FAILED);
    return static_cast<std::uint8_t*>(mapping);
}

inline std::uint8_t* map_fresh(std::size_t size = target_size, int flags = MAP_PRIVATE,
                               void* place = nullptr) {
    return as_bytes(mmap(place, size, read_write, flags | MAP_ANONYMOUS, -1, 0));
}

inline bool is_all(const std::uint8_t* bytes, std::uint8_t value, std::size_t size = target_size) {
    return std::all_of(bytes, bytes + size, [&](std::uint8_t byte) { return byte == value; });
}

struct Target {
    explicit Target(std::uint8_t* bytes)
        : region(ibv_reg_mr(link.far.pd, bytes, target_size, kit::all_access)) {
        REQUIRE(region != nullptr);
        link.near.peer.buffer = reinterpret_cast<std::uint64_t>(bytes);
        link.near.peer.rkey = region->rkey;
    }
    Target(const Target&) = delete;
    Target& operator=(const Target&) = delete;
    ~Target() { REQUIRE(ibv_dereg_mr(region) == 0); }

    void write(std::uint8_t value) const {
        std::fill_n(link.near.buffer, target_size, value);
        link.near.post(IBV_WR_RDMA_WRITE, 0, target_size);
        link.near.await_success();
    }
    bool reads_as(std::uint8_t value) const {
        std::fill_n(link.near.buffer, target_size, ~value);
        link.near.post(IBV_WR_RDMA_READ, 0, target_size);
        link.near.await_success();
        return is_all(link.near.buffer, value);
    }

    Loopback link;
    ibv_mr* region;
};

}  // namespace guest
