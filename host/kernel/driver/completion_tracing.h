// Finds the request that a completion belongs to, for traces. No channel carries request ids, so this follows
// the driver through its rings. Nothing here affects a time or a result.
#pragma once

#include <cstdint>

#include "hcasim/probe.h"
#include "host/kernel/uverbs/objects.h"

namespace hcasim::runtime {

// The request of the oldest CQE that has not been polled, if there is one.
RequestId next_completed_request(const CompletionQueue& cq);
// The same, for a poll that took the CQE.
RequestId take_completed_request(CompletionQueue& cq);

// The driver is about to remove this QP's entries from its CQs.
void note_cqes_discarded(const QueuePair& qp);
void note_shared_receive(SharedReceiveQueue& srq, std::uint32_t sequence);

}  // namespace hcasim::runtime
