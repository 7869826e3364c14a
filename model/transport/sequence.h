// Packets are numbered from 0 inside the adapter, and become PSNs only on the wire. So nothing here wraps,
// and no time can depend on where a connection's PSNs start.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>

#include "hcasim/ib/headers.h"
#include "hcasim/time.h"

namespace hcasim::model {

class PsnSpace {
public:
    // A requester keeps at most this many packets in flight.
    static constexpr std::int64_t window = 1 << 23;

    explicit PsnSpace(std::uint32_t first_psn = 0) : first_psn_(first_psn) {}

    std::uint32_t psn_of(std::int64_t packet) const {
        return (first_psn_ + static_cast<std::uint32_t>(packet)) & ib::psn_mask;
    }
    // The packet with this PSN that is closest to `near`.
    std::int64_t packet_of(std::uint32_t psn, std::int64_t near) const {
        const std::int64_t ahead = (psn - psn_of(near)) & ib::psn_mask;
        return near + (ahead < window ? ahead : ahead - 2 * window);
    }

private:
    std::uint32_t first_psn_;
};

// An empty message still takes a packet.
constexpr std::uint32_t packets_for(std::uint32_t length, std::uint32_t mtu) {
    return length <= mtu ? 1 : (length - 1) / mtu + 1;
}

constexpr Time rnr_delay(std::uint8_t code) {
    constexpr std::array<std::int32_t, 32> tens_of_microseconds{
        65536, 1,   2,   3,   4,    6,    8,    12,   16,   24,   32,   48,    64,    96,    128,   192,
        256,   384, 512, 768, 1024, 1536, 2048, 3072, 4096, 6144, 8192, 12288, 16384, 24576, 32768, 49152};
    return tens_of_microseconds[code & ib::aeth::timer_mask] * std::chrono::microseconds(10);
}

// A code of 0 means no timeout.
constexpr Time ack_timeout(std::uint8_t code) {
    return code == 0 ? never : Time(std::chrono::nanoseconds(std::int64_t{4096} << (code & 31)));
}

}  // namespace hcasim::model
