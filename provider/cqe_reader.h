// Turns the bytes of a CQE into a work completion. It knows nothing of rings or of QPs.
#pragma once

#include <infiniband/verbs.h>

#include "hcasim/mlx4/cqe.h"

namespace hcasim::provider {

// Sets all but wr_id. Like libmlx4, it leaves alone the fields that mean nothing for this completion, so a
// program that reads the opcode of a failed one goes wrong here too.
void read_cqe(const mlx4::Cqe& cqe, ibv_wc& completion);

}  // namespace hcasim::provider
