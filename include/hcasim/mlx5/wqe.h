// An mlx5's send WQEs. The ring is made of chunks of 64 bytes. A WQE takes as many as it needs, and may wrap.
// Receive WQEs, and the segments for remote addresses, atomics and data, are those of hcasim/card/work.h.
#pragma once

#include <array>
#include <cstdint>

#include "hcasim/card/work.h"

namespace hcasim::mlx5 {

using card::Be16;
using card::Be32;
using card::Be64;

// Changes a memory key, and so stands for a bind and for an invalidation. The other codes are card::Opcode's.
inline constexpr std::uint8_t key_change_opcode = 0x25;

// Its first 8 bytes are also the doorbell.
struct WqeControl {
    // In flags.
    static constexpr std::uint32_t solicited_flag = 1U << 1;
    static constexpr std::uint32_t completion_flag = 1U << 3;
    static constexpr std::uint32_t fence_mask = 7U << 5;
    static constexpr std::uint32_t strong_order = 3U << 5;
    static constexpr std::uint32_t fence = 4U << 5;

    Be32 index_opcode;  // 23:8 the index of its first chunk, 7:0 opcode
    Be32 qpn_size;      // 31:8 QPN, 5:0 size in units
    Be32 flags;
    Be32 immediate;  // or the key to change

    constexpr std::uint8_t opcode() const { return static_cast<std::uint8_t>(index_opcode.get()); }
    constexpr std::uint16_t index() const { return static_cast<std::uint16_t>(index_opcode.get() >> 8); }
    constexpr std::uint32_t qpn() const { return qpn_size.get() >> 8; }
    constexpr std::uint32_t bytes() const { return (qpn_size.get() & 0x3f) * card::wqe_unit; }
    constexpr bool has(std::uint32_t flag) const { return (flags.get() & flag) != 0; }
};
static_assert(sizeof(WqeControl) == 16);

struct XrcSegment {
    Be32 srqn;
    std::array<Be32, 3> reserved;
};
static_assert(sizeof(XrcSegment) == 16);

// The address of a datagram. It is followed by a GlobalAddress if it has the flag.
struct LocalAddress {
    static constexpr std::uint32_t extended_flag = 1U << 31;

    Be32 qkey;
    Be32 reserved;
    Be32 remote_qpn;       // 31 extended, 23:0 QPN
    std::uint8_t rate_sl;  // 3:0 SL
    std::uint8_t path_bits;
    Be16 dlid;
};
static_assert(sizeof(LocalAddress) == 16);

struct GlobalAddress {
    static constexpr std::uint32_t grh_flag = 1U << 30;

    Be32 reserved;
    std::array<std::uint8_t, 6> mac;
    std::uint8_t traffic_class;
    std::uint8_t hop_limit;
    Be32 grh_index_flow;  // 30 GRH, 27:20 the index of the source's GID, 19:0 flow label
    std::array<std::uint8_t, 16> dgid;
};
static_assert(sizeof(GlobalAddress) == 32);

// A change of a key is these two segments. A bind then has a data segment that names the region's bytes.
struct KeyChangeControl {
    static constexpr std::uint64_t changes_qpn = 1U << 14;  // in mask; only a window of type 2 has a QP

    std::uint8_t flags;
    std::array<std::uint8_t, 7> reserved1;
    Be64 mask;
    std::array<std::uint8_t, 32> reserved2;
};
static_assert(sizeof(KeyChangeControl) == 48);

struct KeyContext {
    static constexpr std::uint8_t free_flag = 1U << 6;
    // In access.
    static constexpr std::uint8_t atomic = 1U << 6;
    static constexpr std::uint8_t remote_write = 1U << 5;
    static constexpr std::uint8_t remote_read = 1U << 4;

    std::uint8_t state;
    std::uint8_t reserved1;
    std::uint8_t access;
    std::uint8_t reserved2;
    Be32 qpn_tag;  // 7:0 the key's new tag
    Be64 reserved3;
    Be64 address;
    Be64 length;
    std::array<std::uint8_t, 32> reserved4;
};
static_assert(sizeof(KeyContext) == 64);

}  // namespace hcasim::mlx5
