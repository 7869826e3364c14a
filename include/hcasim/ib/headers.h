// An InfiniBand packet from LRH to VCRC, and its fields. Both CRCs take their room but are left zero.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>

#include "hcasim/ib/gid.h"
#include "hcasim/ib/opcode.h"

namespace hcasim::ib {

inline constexpr std::uint32_t lrh_size = 8;
inline constexpr std::uint32_t grh_size = 40;
inline constexpr std::uint32_t bth_size = 12;
inline constexpr std::uint32_t icrc_size = 4;
inline constexpr std::uint32_t vcrc_size = 2;
inline constexpr std::uint32_t max_payload_size = 4096;
inline constexpr std::uint32_t max_packet_size = max_payload_size + 96;

inline constexpr std::uint32_t psn_mask = 0xffffff;
inline constexpr std::uint32_t multicast_qpn = 0xffffff;

constexpr bool is_multicast(std::uint16_t lid) {
    return lid >= 0xc000 && lid != 0xffff;
}

// A subnet has only the default partition, whose key is the first of each port's table. The rest are empty.
inline constexpr std::uint16_t default_pkey = 0xffff;

constexpr std::uint16_t pkey_at(std::uint32_t index) {
    return index == 0 ? default_pkey : 0;
}

// Both must name the same partition, which 0 is not, and at least one must be a full member of it.
constexpr bool pkeys_match(std::uint16_t one, std::uint16_t other) {
    constexpr unsigned full_member = 0x8000;
    constexpr unsigned partition = 0x7fff;
    return (one & partition) != 0 && (one & partition) == (other & partition) &&
           ((one | other) & full_member) != 0;
}

// The opcode says which of the extended headers' fields travel.
struct Headers {
    // LRH
    std::uint8_t service_level = 0;
    std::uint16_t dlid = 0;
    std::uint16_t slid = 0;
    // GRH
    bool global = false;
    std::uint8_t traffic_class = 0;
    std::uint8_t hop_limit = 0;
    std::uint32_t flow_label = 0;
    Gid sgid{};
    Gid dgid{};
    // BTH
    Transport transport = Transport::rc;
    Operation operation = Operation::send_only;
    bool solicited = false;
    bool ack_request = false;
    std::uint32_t destination_qpn = 0;
    std::uint32_t psn = 0;
    // DETH
    std::uint32_t qkey = 0;
    std::uint32_t source_qpn = 0;
    // XRCETH
    std::uint32_t xrc_srqn = 0;
    // RETH and AtomicETH
    std::uint64_t address = 0;
    std::uint32_t rkey = 0;
    std::uint32_t length = 0;
    std::uint64_t swap_or_add = 0;
    std::uint64_t compare = 0;
    // AETH and AtomicAckETH
    std::uint8_t syndrome = 0;
    std::uint32_t msn = 0;
    std::uint64_t original = 0;
    // ImmDt or IETH
    std::uint32_t immediate = 0;

    std::uint32_t payload_size = 0;
    std::uint16_t pkey = default_pkey;  // of the BTH
    bool is_over_udp = false;           // RoCE v2, which the GRH's next header stands for
};

namespace detail {

// Calls `field(value, bytes)` for each field that follows the BTH, in the order of the wire.
template <typename MaybeConstHeaders, typename Visitor>
void visit_extended_headers(MaybeConstHeaders& headers, Visitor&& field) {
    const Operation operation = headers.operation;
    if (headers.transport == Transport::ud) {
        field(headers.qkey, 4);
        field(headers.source_qpn, 4);
    }
    if (headers.transport == Transport::xrc && !is_response(operation)) {
        field(headers.xrc_srqn, 4);
    }
    if (has_reth(operation) || is_atomic(operation)) {
        field(headers.address, 8);
        field(headers.rkey, 4);
    }
    if (has_reth(operation)) {
        field(headers.length, 4);
    }
    if (is_atomic(operation)) {
        field(headers.swap_or_add, 8);
        field(headers.compare, 8);
    }
    if (has_aeth(operation)) {
        field(headers.syndrome, 1);
        field(headers.msn, 3);
    }
    if (operation == Operation::atomic_acknowledge) {
        field(headers.original, 8);
    }
    if (has_immediate(operation) || has_invalidate(operation)) {
        field(headers.immediate, 4);
    }
}

inline void put(std::uint8_t*& cursor, std::uint64_t value, unsigned bytes) {
#pragma GCC unroll 8
    for (unsigned index = 0; index < bytes; ++index) {
        cursor[index] = static_cast<std::uint8_t>(value >> 8 * (bytes - 1 - index));
    }
    cursor += bytes;
}

template <typename Word = std::uint32_t>
Word take(const std::uint8_t*& cursor, unsigned bytes) {
    std::uint64_t value = 0;
#pragma GCC unroll 8
    for (unsigned index = 0; index < bytes; ++index) {
        value = value << 8 | cursor[index];
    }
    cursor += bytes;
    return static_cast<Word>(value);
}

inline constexpr unsigned bth_follows = 2;
inline constexpr unsigned grh_follows = 3;
inline constexpr unsigned next_header_udp = 17;

}  // namespace detail

inline std::uint32_t payload_offset(const Headers& headers) {
    std::uint32_t offset = lrh_size + (headers.global ? grh_size : 0) + bth_size;
    detail::visit_extended_headers(headers, [&](const auto& /*value*/, unsigned bytes) { offset += bytes; });
    return offset;
}

// Writes everything but the payload, and returns the packet's size.
inline std::uint32_t encode(const Headers& headers, std::uint8_t* packet) {
    using detail::put;
    constexpr unsigned ip_version = 6;
    constexpr unsigned next_header_bth = 0x1b;
    constexpr unsigned migrated = 0x40;

    const std::uint32_t pad = -headers.payload_size % 4;
    const std::uint32_t payload_end = payload_offset(headers) + headers.payload_size;
    const std::uint32_t through_icrc = payload_end + pad + icrc_size;

    std::uint8_t* cursor = packet;
    put(cursor, headers.service_level << 4 | (headers.global ? detail::grh_follows : detail::bth_follows), 2);
    put(cursor, headers.dlid, 2);
    put(cursor, through_icrc / 4, 2);
    put(cursor, headers.slid, 2);
    if (headers.global) {
        put(cursor, ip_version << 28 | headers.traffic_class << 20 | (headers.flow_label & 0xfffff), 4);
        put(cursor, through_icrc - lrh_size - grh_size, 2);
        put(cursor,
            (headers.is_over_udp ? detail::next_header_udp : next_header_bth) << 8 | headers.hop_limit, 2);
        for (const Gid* gid : {&headers.sgid, &headers.dgid}) {
            std::memcpy(cursor, gid->data(), gid->size());
            cursor += gid->size();
        }
    }
    put(cursor, static_cast<unsigned>(headers.transport) | static_cast<unsigned>(headers.operation), 1);
    put(cursor, (headers.solicited ? 0x80U : 0) | migrated | pad << 4, 1);
    put(cursor, headers.pkey, 2);
    put(cursor, headers.destination_qpn & 0xffffff, 4);
    put(cursor, (headers.ack_request ? 1U << 31 : 0) | (headers.psn & psn_mask), 4);
    detail::visit_extended_headers(headers, [&](auto value, unsigned bytes) { put(cursor, value, bytes); });
    std::memset(packet + payload_end, 0, pad + icrc_size + vcrc_size);
    return through_icrc + vcrc_size;
}

// Returns nothing if the bytes are not a whole packet with a known opcode.
inline std::optional<Headers> decode(const std::uint8_t* packet, std::size_t size) {
    using detail::take;
    constexpr std::uint32_t smallest = lrh_size + bth_size + icrc_size + vcrc_size;
    if (size < smallest || size > max_packet_size) {
        return std::nullopt;
    }

    Headers headers;
    const std::uint8_t* cursor = packet;
    const std::uint32_t level_and_next = take(cursor, 2);
    const unsigned next_header = level_and_next & 3;
    headers.service_level = level_and_next >> 4 & 0xf;
    headers.global = next_header == detail::grh_follows;
    headers.dlid = take<std::uint16_t>(cursor, 2);
    const std::uint32_t through_icrc = (take(cursor, 2) & 0x7ff) * 4;
    headers.slid = take<std::uint16_t>(cursor, 2);
    if (next_header < detail::bth_follows || through_icrc + vcrc_size != size ||
        (headers.global && size < smallest + grh_size)) {
        return std::nullopt;
    }
    if (headers.global) {
        const std::uint32_t class_and_flow = take(cursor, 4);
        headers.traffic_class = static_cast<std::uint8_t>(class_and_flow >> 20);
        headers.flow_label = class_and_flow & 0xfffff;
        headers.is_over_udp = take<std::uint8_t>(cursor, 3) == detail::next_header_udp;
        headers.hop_limit = take<std::uint8_t>(cursor, 1);
        for (Gid* gid : {&headers.sgid, &headers.dgid}) {
            std::memcpy(gid->data(), cursor, gid->size());
            cursor += gid->size();
        }
    }
    const std::uint32_t opcode = take(cursor, 1);
    headers.transport = static_cast<Transport>(opcode & 0xe0);
    headers.operation = static_cast<Operation>(opcode & 0x1f);
    const std::uint32_t flags = take(cursor, 1);
    headers.pkey = take<std::uint16_t>(cursor, 2);
    headers.solicited = (flags & 0x80) != 0;
    headers.destination_qpn = take(cursor, 4) & 0xffffff;
    const std::uint32_t request_and_psn = take(cursor, 4);
    headers.ack_request = request_and_psn >> 31 != 0;
    headers.psn = request_and_psn & psn_mask;

    const std::uint32_t overhead = payload_offset(headers) + (flags >> 4 & 3) + icrc_size;
    if (!is_defined(headers.transport, headers.operation) || overhead > through_icrc ||
        through_icrc - overhead > max_payload_size) {
        return std::nullopt;
    }
    headers.payload_size = through_icrc - overhead;
    detail::visit_extended_headers(headers, [&](auto& value, unsigned bytes) {
        value = take<std::remove_reference_t<decltype(value)>>(cursor, bytes);
    });
    return headers;
}

}  // namespace hcasim::ib
