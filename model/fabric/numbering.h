// The LIDs and GUIDs that adapters are given.
#pragma once

#include <cstdint>

#include "hcasim/card/limits.h"
#include "hcasim/parameters.h"

namespace hcasim::model {

inline std::uint16_t lid_of(const config::Parameters& parameters, int node, int adapter) {
    return static_cast<std::uint16_t>(parameters.link.first_lid + node * parameters.host.adapters + adapter);
}

constexpr std::uint64_t node_guid_of(std::uint16_t lid) {
    return std::uint64_t{card::vendor_oui} << 40 | 0x03'00'00'00'00U | std::uint64_t{lid} << 4;
}

constexpr std::uint64_t port_guid_of(std::uint16_t lid) {
    return node_guid_of(lid) + 1;
}

// Returns 0 for what is not the GUID of a port.
constexpr std::uint16_t lid_in_guid(std::uint64_t guid) {
    const auto lid = static_cast<std::uint16_t>(guid >> 4);
    return guid == port_guid_of(lid) ? lid : 0;
}

}  // namespace hcasim::model
