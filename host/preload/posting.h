// What a post of sends costs, whether it is made by ibv_post_send or by ibv_wr_*.
#pragma once

#include <cstdint>

#include "host/preload/data_path.h"

namespace hcasim::preload {

struct WqeWork {
    bool is_first = true;
    bool misses_control = false;
    std::uint32_t segments = 0;
    std::uint32_t bytes = 0;
    std::uint64_t inline_bytes = 0;
    std::uint32_t pages = 0;  // of a fast registration
};

// The steps up to the moment from which on the WQE is valid.
void charge_wqe(DataPathCall& call, const WqeWork& work, const CallRecord& origin);
// Those from the doorbell on.
void finish_send(DataPathCall& call);
void charge_refusal(const DataPathCall& call);

}  // namespace hcasim::preload
