#pragma once

#include "hcasim/incident.h"
#include "hcasim/platform/packet.h"

namespace hcasim::model {

inline incident::PacketLost lost_packet(const Packet& packet, incident::PacketLost::Reason reason,
                                        std::uint32_t given = 0, std::uint32_t expected = 0) {
    const ib::Headers headers = ib::decode(packet.bytes.data(), packet.size).value_or(ib::Headers{});
    return {reason,
            packet.request,
            {headers.dlid, headers.destination_qpn},
            headers.transport != ib::Transport::uc && headers.transport != ib::Transport::ud,
            ib::is_response(headers.operation),
            given,
            expected,
            packet.sender};
}

}  // namespace hcasim::model
