// A protection domain, and the address handles made in it. Its regions and windows need nothing of our own.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

#include "hcasim/mlx4/wqe.h"

namespace hcasim::provider {

struct UserPd : ibv_pd {
    std::uint32_t pdn = 0;
};

// The kernel never hears of it: each datagram's WQE carries a copy.
struct AddressHandle : ibv_ah {
    mlx4::AddressVector path{};
};

}  // namespace hcasim::provider
