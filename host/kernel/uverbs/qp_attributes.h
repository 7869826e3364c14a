// A QP's attributes, between the form that programs give and the form that the firmware takes.
#pragma once

#include <rdma/ib_user_verbs.h>

#include "hcasim/firmware.h"

namespace hcasim::host {

// Copies the attributes that the request's mask names, each cut or rounded to what the card stores.
void merge_qp_attributes(const ib_uverbs_modify_qp& request, ib_uverbs_query_qp_resp& attributes);

model::QpAttributes to_firmware(const ib_uverbs_query_qp_resp& attributes);

}  // namespace hcasim::host
