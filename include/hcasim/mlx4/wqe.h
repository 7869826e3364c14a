// Work queue entries. A send WQE is a control segment, the segments of its opcode, and then data segments or
// inline data. A receive WQE is data segments alone, which in an SRQ follow a link segment.
#pragma once

#include <array>
#include <cstdint>

#include "hcasim/mlx4/big_endian.h"
#include "hcasim/mlx4/ring.h"

namespace hcasim::mlx4 {

// A WQE's size is counted in units. The adapter prefetches, and the driver stamps, in chunks.
inline constexpr std::uint32_t wqe_unit = 16;
inline constexpr std::uint32_t wqe_chunk = 64;
// At the start of any chunk but the first, this says that the chunk is stale.
inline constexpr std::uint32_t wqe_stamp = 0xffffffff;

enum class Opcode : std::uint8_t {
    nop = 0x00,
    send_invalidate = 0x01,
    write = 0x08,
    write_immediate = 0x09,
    send = 0x0a,
    send_immediate = 0x0b,
    read = 0x10,
    compare_swap = 0x11,
    fetch_add = 0x12,
    masked_compare_swap = 0x14,
    masked_fetch_add = 0x15,
    bind_window = 0x18,
    fast_register = 0x19,
    local_invalidate = 0x1b,
};

constexpr bool is_send(Opcode opcode) {
    return opcode == Opcode::send || opcode == Opcode::send_immediate || opcode == Opcode::send_invalidate;
}

constexpr bool is_write(Opcode opcode) {
    return opcode == Opcode::write || opcode == Opcode::write_immediate;
}

constexpr bool is_atomic(Opcode opcode) {
    return opcode == Opcode::compare_swap || opcode == Opcode::fetch_add ||
           opcode == Opcode::masked_compare_swap || opcode == Opcode::masked_fetch_add;
}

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

struct RemoteAddressSegment {
    Be64 address;
    Be32 rkey;
    Be32 reserved;
};
static_assert(sizeof(RemoteAddressSegment) == 16);

struct AtomicSegment {
    Be64 swap_or_add;
    Be64 compare;
};
static_assert(sizeof(AtomicSegment) == 16);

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

// Where a data segment could start, a first word with this flag is instead the header of a piece of inline
// data, and holds its length. A piece ends at the end of a chunk at the latest.
inline constexpr std::uint32_t inline_flag = 1U << 31;
inline constexpr std::uint32_t inline_header_bytes = 4;

// Ends a receive WQE that has fewer data segments than would fit.
inline constexpr std::uint32_t invalid_lkey = 0x100;

struct DataSegment {
    Be32 byte_count;
    Be32 lkey;
    Be64 address;

    constexpr bool is_inline() const { return (byte_count.get() & inline_flag) != 0; }
    constexpr bool is_terminator() const { return lkey.get() == invalid_lkey; }
};
static_assert(sizeof(DataSegment) == 16);

struct SrqLinkSegment {
    Be16 reserved1;
    Be16 next_slot;
    std::array<Be32, 3> reserved2;
};
static_assert(sizeof(SrqLinkSegment) == 16);

}  // namespace hcasim::mlx4
