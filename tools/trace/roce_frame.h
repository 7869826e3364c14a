// A packet of an Ethernet fabric, as it is on the wire.
#pragma once

#include <cstddef>
#include <string>

#include "hcasim/probe.h"

namespace hcasim::trace {

struct RoceFrame {
    std::string bytes;  // fewer than `size` if the trace has kept only the headers
    std::size_t size = 0;
};

// From the destination's MAC address to the ICRC. It is empty if the packet, of `size` bytes, is malformed.
RoceFrame roce_frame(const Evidence& packet, std::size_t size);

}  // namespace hcasim::trace
