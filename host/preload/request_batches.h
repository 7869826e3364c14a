// Times the ibv_wr_* interface of a stock driver. A batch costs what ibv_post_send of the same list does, and
// is charged when it is completed. Our own provider needs none of this, as it posts a batch through the
// context's post_send.
#pragma once

#include <infiniband/verbs.h>

namespace hcasim::preload {

// For a QP that has just been made, and may be null.
void watch_batches(ibv_qp* qp, const ibv_qp_init_attr_ex& attributes);

// A thread holds the QP's lock throughout a batch, and may lose its turn meanwhile. Another must not spin on
// that lock in the driver.
void await_end_of_batch(const ibv_qp& qp);

}  // namespace hcasim::preload
