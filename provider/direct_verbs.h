// The provider's part of <hcasim/dv.h>.
#pragma once

#include <cstdint>

#include "hcasim/dv.h"
#include "hcasim/mlx4/wqe.h"
#include "provider/private_abi.h"

namespace hcasim::provider {

// It lacks query_step, which is the preload's.
const hcasimdv_ops& direct_verbs();

bool is_fast_region(const ibv_mr& mr);
// Throws if the kernel refuses.
void destroy_fast_region(ibv_mr* mr);

// For requests whose opcode is HCASIMDV_WR_FAST_REG. The second fills in the region's page list.
bool is_valid_fast_registration(const ibv_send_wr& request);
mlx4::FastRegisterSegment fast_register_segment(const ibv_send_wr& request);

}  // namespace hcasim::provider
