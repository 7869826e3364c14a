// What is wrong with a call of ibv_modify_qp.
#pragma once

#include "host/kernel/uverbs/command.h"
#include "host/kernel/uverbs/objects.h"

namespace hcasim::host {

// Refuses what Linux or the card does.
void check_qp_change(UverbsCommand& command, const KernelQp& qp, model::QpState from,
                     const ib_uverbs_modify_qp& request);

// Reports the values that they accept and the card cannot hold.
void review_qp_change(const KernelAdapter& adapter, const ib_uverbs_modify_qp& request);

}  // namespace hcasim::host
