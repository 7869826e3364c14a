#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

// The max_inline_data that the bench asks for when it creates the QP.
std::uint32_t inline_bytes_wanted();

// Posts `request`, a signalled RDMA WRITE with one SGE, and returns what ibv_post_send does. `granted` is
// what ibv_create_qp gave.
int post_write(ibv_qp* qp, const ibv_qp_cap& granted, ibv_send_wr request);
