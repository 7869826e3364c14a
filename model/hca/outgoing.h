// A packet between the stage that built it and the wire.
#pragma once

#include <cstdint>

#include "hcasim/platform/packet.h"
#include "model/hca/queue_pair.h"

namespace hcasim::model {

struct Outgoing {
    enum class Kind : std::uint8_t {
        request,
        ordered_response,  // one that the responder counted as owed
        acknowledgement,   // one that bypasses the buffer
    };

    PacketPtr packet;
    QueuePairPtr qp;
    Kind kind = Kind::request;
    bool holds_slot = false;  // a response's
    std::uint32_t wqe = 0;    // this and the next: a request's
    std::int64_t number = 0;
    Time ready{};
    std::uint32_t payload_size = 0;
};

}  // namespace hcasim::model
