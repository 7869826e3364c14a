// The network interfaces that a node shows in place of the host's: the loopback, and one on its adapter.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "host/preload/syscall.h"
#include "host/protocol/protocol.h"

namespace hcasim::preload {

struct NodeInterface : protocol::Interface {
    int number = 0;
    std::uint32_t flags = 0;
    std::uint32_t address = 0;  // in host order
    std::uint8_t prefix_length = 0;

    std::uint32_t netmask() const { return ~0U << (32 - prefix_length); }
    std::uint32_t broadcast() const { return address | ~netmask(); }
};

std::array<NodeInterface, 2> node_interfaces();

// Serves the requests about interfaces.
long call_ioctl(const Syscall& call);

}  // namespace hcasim::preload
