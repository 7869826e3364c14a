// GIDs, which have the form of IPv6 addresses.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace hcasim::ib {

using Gid = std::array<std::uint8_t, 16>;

constexpr Gid make_gid(std::uint64_t prefix, std::uint64_t interface_id) {
    Gid gid{};
    for (std::size_t index = 0; index < 8; ++index) {
        gid[7 - index] = static_cast<std::uint8_t>(prefix >> 8 * index);
        gid[15 - index] = static_cast<std::uint8_t>(interface_id >> 8 * index);
    }
    return gid;
}

constexpr std::uint64_t gid_half(const Gid& gid, std::size_t first) {
    std::uint64_t half = 0;
    for (std::size_t index = first; index < first + 8; ++index) {
        half = half << 8 | gid[index];
    }
    return half;
}
constexpr std::uint64_t subnet_prefix(const Gid& gid) {
    return gid_half(gid, 0);
}
constexpr std::uint64_t interface_id(const Gid& gid) {
    return gid_half(gid, 8);
}

constexpr Gid link_local_gid(std::uint64_t guid) {
    return make_gid(0xfe80'0000'0000'0000, guid);
}
constexpr Gid ipv4_mapped_gid(std::uint32_t address) {
    return make_gid(0, std::uint64_t{0xffff} << 32 | address);
}

constexpr bool is_ipv4_mapped(const Gid& gid) {
    return subnet_prefix(gid) == 0 && interface_id(gid) >> 32 == 0xffff;
}
constexpr bool is_multicast(const Gid& gid) {
    return gid[0] == 0xff;
}

}  // namespace hcasim::ib
