#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

namespace hcasim::provider {

struct XrcDomain : ibv_xrcd {
    std::uint32_t handle = 0;
};

}  // namespace hcasim::provider
