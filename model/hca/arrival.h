// The packet at the head of the receive pipeline. A stage that must wait for DMA changes nothing, makes the
// latch wait, and is given the same arrival again afterwards.
#pragma once

#include <cstdint>
#include <optional>

#include "hcasim/ib/headers.h"
#include "hcasim/platform/packet.h"
#include "model/sim/latch.h"

namespace hcasim::model {

struct ReceiveQueue;

// An atomic's operand that was read before its packet reached the head.
struct EarlyOperand {
    std::uint64_t address = 0;  // on the bus
    std::optional<std::uint64_t> value{};
};

struct Arrival {
    const Packet* packet = nullptr;
    ib::Headers headers;
    Latch* latch = nullptr;
    ReceiveQueue* xrc_queue = nullptr;  // the SRQ that an XRC request names, if its QP may fill that

    // What earlier waits have brought.
    EarlyOperand early;
    bool has_context = false;
    bool has_pages = false;
    bool has_operand = false;
    std::optional<std::uint64_t> operand;  // an atomic's, unless the read failed

    const std::uint8_t* payload() const { return packet->bytes.data() + ib::payload_offset(headers); }
    RequestId request() const { return packet->request; }
};

}  // namespace hcasim::model
