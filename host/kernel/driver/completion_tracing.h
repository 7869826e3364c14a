// Finds the request that a completion belongs to, for traces. No channel carries request ids, so this follows
// the driver through its rings. Nothing here affects a time or a result.
#pragma once

#include <cstdint>

#include "hcasim/probe.h"
#include "host/kernel/uverbs/objects.h"

namespace hcasim::host {

// The request of the oldest CQE that has not been polled, if there is one.
RequestId next_completed_request(const KernelCq& cq);
// The same, for a poll that took the CQE.
RequestId take_completed_request(KernelCq& cq);

// The driver is about to remove this QP's entries from its CQs.
void note_cqes_discarded(const KernelQp& qp);
void note_shared_receive(KernelSrq& srq, std::uint32_t sequence);

}  // namespace hcasim::host
