// Work queue entries. A send WQE is a control segment, the segments of its opcode, and then data segments or
// inline data. A receive WQE is data segments alone, which in an SRQ follow a link segment.
#pragma once

#include <array>
#include <cstdint>

#include "hcasim/mlx4/ring.h"

namespace hcasim::mlx4 {

// A piece of inline data ends at the end of a chunk at the latest.

// At the start of any chunk but the first, this says that the chunk is stale.
inline constexpr std::uint32_t wqe_stamp = 0xffffffff;

struct ControlSegment {
    // In owner_opcode.
    static constexpr std::uint32_t owner_flag = 1U << 31;
    static constexpr std::uint32_t opcode_mask = 0x1f;
    // In qpn_size.
    static constexpr std::uint32_t fence_flag = 1U << 6;
    static constexpr std::uint32_t size_mask = 0x3f;
    // In flags.
    static constexpr std::uint32_t force_loopback_flag = 1U << 0;
    static constexpr std::uint32_t solicited_flag = 1U << 1;
    static constexpr std::uint32_t completion_flags = 3U << 2;
    static constexpr std::uint32_t ip_checksum_flag = 1U << 4;
    static constexpr std::uint32_t tcp_udp_checksum_flag = 1U << 5;
    static constexpr std::uint32_t strong_order_flag = 1U << 7;

    Be32 owner_opcode;  // 31 owner, 23:8 WQE counter (BlueFlame only), 4:0 opcode
    Be32 qpn_size;      // 31:8 QPN (BlueFlame only), 6 fence, 5:0 size in units
    Be32 flags;         // 31:8 XRC SRQ number
    Be32 immediate;     // or the key to invalidate

    constexpr bool owner() const { return (owner_opcode.get() & owner_flag) != 0; }
    constexpr Opcode opcode() const { return static_cast<Opcode>(owner_opcode.get() & opcode_mask); }
    constexpr std::uint16_t counter() const { return static_cast<std::uint16_t>(owner_opcode.get() >> 8); }
    constexpr std::uint32_t qpn() const { return qpn_size.get() >> 8; }
    constexpr bool fenced() const { return (qpn_size.get() & fence_flag) != 0; }
    // A WQE of 1024 bytes does not fit the field: it reads as 0 units, fenced.
    constexpr std::uint32_t units() const { return qpn_size.get() & size_mask; }
    constexpr std::uint32_t bytes() const { return units() * wqe_unit; }
    constexpr bool signalled() const { return (flags.get() & completion_flags) == completion_flags; }
    constexpr bool solicited() const { return (flags.get() & solicited_flag) != 0; }
};
static_assert(sizeof(ControlSegment) == 16);

struct AddressVector {
    static constexpr std::uint8_t grh_flag = 0x80;
    static constexpr std::uint8_t static_rate_offset = 5;

    Be32 port_pd;  // 25:24 port, 23:0 PD number
    std::uint8_t reserved1;
    std::uint8_t grh_path_bits;
    Be16 dlid;
    std::uint8_t reserved2;
    std::uint8_t gid_index;
    std::uint8_t static_rate;
    std::uint8_t hop_limit;
    Be32 sl_class_flow;  // 31:28 SL, 27:20 traffic class, 19:0 flow label
    std::array<std::uint8_t, 16> dgid;

    constexpr bool has_grh() const { return (grh_path_bits & grh_flag) != 0; }
    constexpr std::uint8_t path_bits() const { return grh_path_bits & 0x7f; }
    constexpr std::uint8_t service_level() const {
        return static_cast<std::uint8_t>(sl_class_flow.get() >> 28);
    }
    constexpr std::uint8_t traffic_class() const {
        return static_cast<std::uint8_t>(sl_class_flow.get() >> 20);
    }
    constexpr std::uint32_t flow_label() const { return sl_class_flow.get() & 0xfffff; }
};
static_assert(sizeof(AddressVector) == 32);

struct DatagramSegment {
    AddressVector path;
    Be32 remote_qpn;
    Be32 qkey;
    Be16 vlan;
    std::array<std::uint8_t, 6> mac;
};
static_assert(sizeof(DatagramSegment) == 48);

// Rights in bind and fast-register segments.
namespace wqe_access {
inline constexpr std::uint32_t atomic = 1U << 31;
inline constexpr std::uint32_t remote_write = 1U << 30;
inline constexpr std::uint32_t remote_read = 1U << 29;
inline constexpr std::uint32_t local_write = 1U << 28;
inline constexpr std::uint32_t local_read = 1U << 27;
}  // namespace wqe_access

struct BindSegment {
    static constexpr std::uint32_t type_2_flag = 1U << 31;
    static constexpr std::uint32_t zero_based_flag = 1U << 30;

    Be32 access;
    Be32 flags;
    Be32 new_rkey;
    Be32 lkey;
    Be64 address;
    Be64 length;
};
static_assert(sizeof(BindSegment) == 32);

struct LocalInvalidateSegment {
    Be64 reserved1;
    Be32 key;
    std::array<Be32, 5> reserved2;
};
static_assert(sizeof(LocalInvalidateSegment) == 32);

struct FastRegisterSegment {
    Be32 access;
    Be32 key;
    Be64 page_list;  // a bus address
    Be64 iova;
    Be64 length;
    Be32 reserved1;
    Be32 log_page_size;
    Be64 reserved2;
};
static_assert(sizeof(FastRegisterSegment) == 48);

}  // namespace hcasim::mlx4
