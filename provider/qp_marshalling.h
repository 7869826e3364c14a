// A QP's attributes, between the structs of libibverbs and those of the kernel.
#pragma once

#include "provider/kernel_command.h"

namespace hcasim::provider {

// Programs leave what the mask does not name uninitialised, so only what it names is read.
ib_uverbs_modify_qp to_modify_request(const ibv_qp_attr& attributes, int mask);

// All but the capabilities.
ibv_qp_attr to_qp_attributes(const ib_uverbs_query_qp_resp& response);

}  // namespace hcasim::provider
