// The names and addresses by which a node and its adapters are known.
#pragma once

#include <cstdint>
#include <string>

#include "hcasim/parameters.h"
#include "host/protocol/protocol.h"

namespace hcasim::host {

struct KernelAdapter;

// The device_cap_flags of a ConnectX-3.
inline constexpr std::uint32_t device_capabilities = 0x057e9c76;

// Both throw std::invalid_argument if the profile's names are not usable.
std::string host_name(const config::Parameters& parameters, int node);
std::string device_name(const config::Parameters& parameters, int adapter);

// Such as "2.42.5000".
std::string firmware_text(const KernelAdapter& adapter);

std::uint32_t port_capabilities_of(const KernelAdapter& adapter);
std::uint32_t pkey_count_of(const KernelAdapter& adapter);

// The IP network over the fabric. Only the first adapter of a node has an interface in it.
struct Subnet {
    std::uint32_t first_address = 0;  // that of node 0, in host order
    int nodes = 0;

    std::uint32_t address_of(int node) const { return first_address + node; }
    // Returns -1 if the address is no node's.
    int node_at(std::uint32_t address) const {
        return address - first_address < static_cast<std::uint32_t>(nodes)
                   ? static_cast<int>(address - first_address)
                   : -1;
    }
};

// Fills the adapter's GID table, and tells an Ethernet port how to reach its neighbours.
void join_subnet(KernelAdapter& adapter, const Subnet& subnet);

// The interface that IPoIB, or the Ethernet driver, puts on the adapter.
protocol::Interface interface_of(const KernelAdapter& adapter);

}  // namespace hcasim::host
