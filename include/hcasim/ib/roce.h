// RoCE. Within the model, a frame is held as an InfiniBand packet with a GRH, whose LIDs stand for MAC
// addresses. These give the sizes and the headers that it has on Ethernet.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "hcasim/ib/headers.h"

namespace hcasim::ib {

inline constexpr std::uint32_t ethernet_header_size = 14;
inline constexpr std::uint32_t frame_check_size = 4;
inline constexpr std::uint32_t ipv4_header_size = 20;
inline constexpr std::uint32_t udp_header_size = 8;

// From the BTH to the ICRC.
constexpr std::uint32_t transport_size(std::uint32_t packet_size) {
    return packet_size - lrh_size - grh_size - vcrc_size;
}

inline bool is_over_ipv4(const Headers& headers) {
    return headers.is_over_udp && is_ipv4_mapped(headers.sgid);
}

// From the destination's MAC address to the frame check. Any packet is safe to pass.
inline std::uint32_t frame_size(const std::uint8_t* packet, std::uint32_t size) {
    if (size < lrh_size + grh_size + bth_size || (packet[1] & 3) != detail::grh_follows) {
        return size;
    }
    const std::uint8_t* grh = packet + lrh_size;
    Gid source;
    std::memcpy(source.data(), grh + 8, source.size());
    const std::uint32_t ip_size = is_ipv4_mapped(source) ? ipv4_header_size : grh_size;
    const std::uint32_t route_size = grh[6] == detail::next_header_udp ? ip_size + udp_header_size : grh_size;
    return ethernet_header_size + route_size + transport_size(size) + frame_check_size;
}

// Writes the 40 bytes that a UD receive starts with: the GRH, the IPv6 header, or 20 zeros and the IPv4
// header.
inline void copy_route_header(const Headers& headers, const std::uint8_t* packet, std::uint32_t size,
                              std::uint8_t* header) {
    using detail::put;
    const std::uint32_t udp_size = udp_header_size + transport_size(size);
    if (!is_over_ipv4(headers)) {
        std::memcpy(header, packet + lrh_size, grh_size);
        if (std::uint8_t* length = header + 4; headers.is_over_udp) {
            put(length, udp_size, 2);
        }
        return;
    }
    constexpr unsigned version_and_words = 0x45;
    constexpr unsigned dont_fragment = 0x4000;
    std::uint8_t* const start = std::fill_n(header, grh_size - ipv4_header_size, 0);
    std::uint8_t* cursor = start;
    put(cursor, version_and_words << 8 | headers.traffic_class, 2);
    put(cursor, ipv4_header_size + udp_size, 2);
    put(cursor, dont_fragment, 4);
    put(cursor, headers.hop_limit << 8 | detail::next_header_udp, 2);
    std::uint8_t* checksum = cursor;
    put(cursor, 0, 2);
    put(cursor, interface_id(headers.sgid), 4);
    put(cursor, interface_id(headers.dgid), 4);
    std::uint32_t sum = 0;
    for (const std::uint8_t* word = start; word != cursor;) {
        sum += detail::take(word, 2);
        sum = (sum & 0xffff) + (sum >> 16);
    }
    put(checksum, ~sum, 2);
}

}  // namespace hcasim::ib
