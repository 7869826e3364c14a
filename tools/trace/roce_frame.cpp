#include "tools/trace/roce_frame.h"

#include <libdeflate.h>

#include <algorithm>
#include <array>

#include "hcasim/ib/roce.h"
#include "model/fabric/numbering.h"
#include "tools/trace/decode/summary.h"

namespace hcasim::trace {
namespace {

using FrameBytes = std::array<std::uint8_t, ib::max_packet_size + ib::ethernet_header_size>;

std::uint64_t mac_of_port(std::uint16_t lid) {
    const std::uint64_t guid = model::port_guid_of(lid);
    return guid >> 40 << 24 | (guid & 0xffffff);
}

std::uint64_t destination_mac(const ib::Headers& headers) {
    if (!ib::is_multicast(headers.dlid)) {
        return mac_of_port(headers.dlid);
    }
    const std::uint64_t group = ib::interface_id(headers.dgid);
    return ib::is_over_ipv4(headers) ? 0x01005e000000 | (group & 0x7fffff)
                                     : 0x333300000000 | (group & 0xffffffff);
}

// It leaves out the fields that a router may change, by taking them for all ones. So are 8 bytes in place of
// an LRH.
std::uint32_t invariant_crc(FrameBytes frame, std::size_t transport, std::size_t end,
                            const ib::Headers& headers) {
    std::uint8_t* route = &frame[ib::ethernet_header_size];
    const auto mask = [](std::uint8_t* first, std::size_t count) { std::fill_n(first, count, 0xff); };
    if (ib::is_over_ipv4(headers)) {
        route[1] = route[8] = route[10] = route[11] = 0xff;
    } else {
        route[0] |= 0x0f;
        route[1] = route[2] = route[3] = route[7] = 0xff;
    }
    mask(&frame[transport - 2], headers.is_over_udp ? 2 : 0);
    mask(&frame[transport + 4], 1);
    mask(route - ib::lrh_size, ib::lrh_size);
    return libdeflate_crc32(0, route - ib::lrh_size, end - ib::ethernet_header_size + ib::lrh_size);
}

}  // namespace

RoceFrame roce_frame(const Evidence& packet, std::size_t size) {
    using ib::detail::put;
    constexpr unsigned roce_v1_type = 0x8915;
    constexpr unsigned ipv4_type = 0x0800;
    constexpr unsigned ipv6_type = 0x86dd;
    constexpr unsigned roce_port = 4791;
    constexpr unsigned first_source_port = 0xc000;
    constexpr std::size_t before_transport = ib::lrh_size + ib::grh_size;
    const auto headers = decode_head(packet, size);
    if (!headers || !headers->global || packet.size < before_transport) {
        return {};
    }
    const bool is_ipv4 = ib::is_over_ipv4(*headers);
    const std::uint32_t transport_size = ib::transport_size(static_cast<std::uint32_t>(size));
    FrameBytes frame{};
    std::uint8_t* cursor = frame.data();
    put(cursor, destination_mac(*headers), 6);
    put(cursor, mac_of_port(headers->slid), 6);
    put(cursor, is_ipv4 ? ipv4_type : headers->is_over_udp ? ipv6_type : roce_v1_type, 2);
    std::array<std::uint8_t, ib::grh_size> route{};
    ib::copy_route_header(*headers, packet.data, static_cast<std::uint32_t>(size), route.data());
    cursor = std::copy(route.end() - (is_ipv4 ? ib::ipv4_header_size : ib::grh_size), route.end(), cursor);
    if (headers->is_over_udp) {
        // The source port only spreads flows over paths. RoCE leaves the checksum zero.
        put(cursor, first_source_port | ((headers->flow_label ^ headers->destination_qpn) & 0x3fff), 2);
        put(cursor, roce_port, 2);
        put(cursor, ib::udp_header_size + transport_size, 2);
        put(cursor, 0, 2);
    }
    const std::size_t transport = cursor - frame.data();
    const std::size_t kept = std::min<std::size_t>(packet.size - before_transport, transport_size);
    std::copy_n(packet.data + before_transport, kept, cursor);
    const std::size_t icrc = transport + transport_size - ib::icrc_size;
    put(cursor = &frame[icrc], __builtin_bswap32(invariant_crc(frame, transport, icrc, *headers)),
        ib::icrc_size);
    return {{frame.begin(), frame.begin() + transport + kept}, transport + transport_size};
}

}  // namespace hcasim::trace
