// What programs have posted to send queues.
#pragma once

#include <cstdint>

namespace hcasim::host {

struct PostedTraffic {
    std::uint64_t sends = 0;
    std::uint64_t bytes = 0;

    void operator+=(const PostedTraffic& more) {
        sends += more.sends;
        bytes += more.bytes;
    }
};

}  // namespace hcasim::host
