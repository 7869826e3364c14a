// RDMA netlink, through which libibverbs, librdmacm and `rdma` learn of a node's adapters.
#pragma once

#include <vector>

#include "host/protocol/netlink.h"

namespace hcasim::host {

class Kernel;

// Without the message that ends it, which carries `error`.
struct NetlinkAnswer {
    std::vector<protocol::NetlinkMessage> messages;
    int error = 0;  // negative
};

NetlinkAnswer answer_rdma_netlink(const Kernel& kernel, const protocol::NetlinkRequest& request);

}  // namespace hcasim::host
