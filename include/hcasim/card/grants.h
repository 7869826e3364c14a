// The sizes of queues, as a driver grants them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "hcasim/card/work.h"

namespace hcasim::card {

struct SendQueueGrant {
    std::uint32_t stride = 0;
    std::uint32_t slots = 0;
    std::uint32_t max_wr = 0;
    std::uint32_t max_sge = 0;
    std::uint32_t max_inline = 0;
};

struct ReceiveQueueGrant {
    std::uint32_t stride = 0;
    std::uint32_t slots = 0;
    std::uint32_t max_sge = 0;
};

// One slot always stays free, as the end of the list.
constexpr ReceiveQueueGrant grant_shared_receive_queue(std::uint32_t depth, std::uint32_t sges) {
    return {ceil_pow2(wqe_unit * (1 + std::max(sges, 1U))), ceil_pow2(depth + 1), sges};
}

// A program is told of one fewer.
constexpr std::uint32_t grant_cq_slots(std::uint32_t entries) {
    return ceil_pow2(entries + 1);
}

}  // namespace hcasim::card
