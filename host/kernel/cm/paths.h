// What librdmacm asks about an identifier, so that it can set up QPs and address handles itself.
#pragma once

#include "host/kernel/cm/identifier.h"
#include "host/kernel/cm/management_port.h"
#include "host/kernel/cm/network.h"

namespace hcasim::host::cm {

// The adapter's GID for AF_IB, and otherwise its IPv4 address.
Address own_address(const KernelAdapter& adapter, sa_family_t family);
std::uint32_t qkey_of(const Identifier& identifier);

// How to send to `peer`. The QPN is that of a multicast group.
rdma_ucm_ud_param datagram_parameters(const KernelAdapter& adapter, const Identifier& identifier,
                                      const Location& peer);
// The attributes that take the identifier's QP to `state`. Refuses if they are not known yet.
ib_uverbs_qp_attr qp_attributes_for(const Network& network, const KernelAdapter& adapter,
                                    const Identifier& identifier, std::uint32_t state);

}  // namespace hcasim::host::cm
