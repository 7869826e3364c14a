// The uverbs commands behind <hcasim/dv.h>. They are ours alone, and provider and simulator come from one
// build. As in the kernel's ABI, a request that has a response starts with the address for it.
#pragma once

#include <cstdint>

namespace hcasim::direct {

// Far above the kernel's own numbers.
enum Code : std::uint32_t { set_path = 0xf0, dma_map, dma_unmap, alloc_fast_mr, free_fast_mr };

struct SetPath {
    std::uint32_t kernel;
};

struct DmaMap {
    std::uint64_t response;
    std::uint64_t address;
    std::uint64_t length;
};

struct AllocFastMr {
    std::uint64_t response;
    std::uint64_t page_list;  // a page of the caller's memory
    std::uint32_t pd_handle;
    std::uint32_t max_pages;
};

struct Created {
    std::uint64_t bus_address;  // of the mapping, or of the page list
    std::uint32_t handle;
    std::uint32_t key;  // of a region
};

struct Destroy {
    std::uint32_t handle;
};

}  // namespace hcasim::direct
