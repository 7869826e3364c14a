// What crosses the port's two sockets, one for each direction of a cable.
//
// A packet is a write of its bytes, from the LRH to the VCRC; the address means nothing. BEGIN_REQ is the
// arrival of its first byte, and the others follow at the link's rate. The response returns its credits: a
// target gives it when its buffer is rid of the packet. The adapter has at most link.receive_buffer bytes
// unanswered, counted in blocks of 64, and adds link.cable_latency to both its packets and their responses.
#pragma once

#include "hcasim/platform/transaction.h"
#include "hcasim/probe.h"

namespace hcasim::model {

struct PortExtension final : CopyableExtension<PortExtension> {
    RequestId request = RequestId::none;  // lets the probes of two adapters follow one request
};

}  // namespace hcasim::model
