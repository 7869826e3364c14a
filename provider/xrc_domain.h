#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

namespace hcasim::provider {

struct UserXrcDomain : ibv_xrcd {
    std::uint32_t handle = 0;
};

}  // namespace hcasim::provider
