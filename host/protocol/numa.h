// How a node's cores are divided among its NUMA nodes.
#pragma once

#include <cstdint>

namespace hcasim {

// Bit n stands for NUMA node n.
using NumaMask = std::uint32_t;

struct NumaLayout {
    std::int64_t cores = 1;
    std::int64_t nodes = 1;
    std::int64_t adapter_node = 0;

    constexpr int node_of(std::int64_t core) const { return static_cast<int>(core * nodes / cores); }
    constexpr bool is_far_from_adapter(std::int64_t core) const { return node_of(core) != adapter_node; }
    constexpr NumaMask all_nodes() const { return (NumaMask{1} << nodes) - 1; }
};

}  // namespace hcasim
