// What is wrong with the path of a QP, or of an address handle.
#pragma once

#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>

#include <string>

#include "hcasim/ib/gid.h"

namespace hcasim::host {

struct KernelAdapter;
struct KernelQp;
class UverbsCommand;

std::string text_of_gid(const ib::Gid& gid);

// `prefix` leads the names of the path's fields, as "ah_attr." does. The first refuses what Linux does, and
// the other two report what it accepts and the card cannot follow.
void check_path(UverbsCommand& command, const KernelQp& qp, const std::string& prefix,
                const ib_uverbs_qp_dest& path);
void review_path(const KernelAdapter& adapter, const char* verb, const std::string& prefix,
                 const ib_uverbs_qp_dest& path);
void review_address(const KernelAdapter& adapter, const ibv_ah_attr& address);

}  // namespace hcasim::host
