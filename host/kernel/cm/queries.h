// The answers to questions about an identifier's addresses and route.
#pragma once

#include <infiniband/sa.h>

#include "host/kernel/cm/identifier.h"

namespace hcasim::host::cm {

class Manager;

// rdma_ucm_query_path_resp, with room for our one path.
struct PathAnswer {
    std::uint32_t num_paths;
    std::uint32_t reserved;
    ibv_path_data path;
};

// Marks the path that rdma_cm uses for everything.
inline constexpr std::uint32_t primary_path_flags =
    IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL;

rdma_ucm_query_addr_resp describe_addresses(const Manager& manager, const Identifier& identifier);
// The two ends as addresses of AF_IB.
rdma_ucm_query_addr_resp describe_gids(const Manager& manager, const Identifier& identifier);
PathAnswer describe_path(const Manager& manager, const Identifier& identifier);
// All of those in one, for a library that does not use AF_IB.
rdma_ucm_query_route_resp describe_route(const Manager& manager, const Identifier& identifier);

}  // namespace hcasim::host::cm
