// Turns work requests into the bytes of WQEs. It knows nothing of rings, locks or doorbells.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

#include "hcasim/mlx4/wqe.h"

namespace hcasim::provider {

struct WrittenWqe {
    std::uint32_t bytes = 0;
    bool self_contained = false;  // the adapter can start on it with no DMA read of a payload
};

// The bytes that the request would put into its WQE as inline data.
std::uint64_t inline_bytes_of(const ibv_send_wr& request);

// `wqe` is aligned to a chunk, and the request fits it. The last store makes the WQE valid.
WrittenWqe write_send_wqe(std::uint8_t* wqe, const ibv_send_wr& request, ibv_qp_type type, bool signal_all,
                          bool owner);

// Marks the chunks of a slot's former WQE as stale, in case the adapter prefetches them.
void stamp_send_wqe(std::uint8_t* wqe);
void initialise_send_wqe(std::uint8_t* wqe, std::uint32_t stride);

void write_scatter_list(std::uint8_t* segments, const ibv_recv_wr& request, std::uint32_t max_sge);

}  // namespace hcasim::provider
