// Completion queue entries.
#pragma once

#include <cstdint>

#include "hcasim/mlx4/ring.h"

namespace hcasim::mlx4 {

// A send's CQE echoes the opcode of its WQE. These are the others.
enum class CqeOpcode : std::uint8_t {
    receive_write_immediate = 0x00,
    receive_send = 0x01,
    receive_send_immediate = 0x02,
    receive_send_invalidate = 0x03,
    resize = 0x16,
    error = 0x1e,
};

// In a ring of 64-byte entries, this is the second half of each.
struct Cqe {
    // In grh_path_qpn.
    static constexpr std::uint32_t grh_flag = 1U << 31;
    // In owner_opcode.
    static constexpr std::uint8_t owner_flag = 0x80;
    static constexpr std::uint8_t send_flag = 0x40;
    static constexpr std::uint8_t opcode_mask = 0x1f;

    Be32 local_qpn;     // 23:0
    Be32 immediate;     // or the invalidated key, or the P_Key index in 6:0
    Be32 grh_path_qpn;  // 31 GRH, 30:24 DLID path bits, 23:0 source QPN
    Be16 sl_vlan;       // 15:12 SL
    Be16 source_lid;
    Be32 checksum_status;
    Be32 byte_count;
    Be16 wqe_index;  // the send queue's WQE counter, or the SRQ's slot
    std::uint8_t vendor_syndrome;
    Syndrome syndrome;
    std::uint8_t reserved;
    std::uint8_t timestamp_15_8;
    std::uint8_t timestamp_7_0;
    std::uint8_t owner_opcode;

    constexpr std::uint32_t qpn() const { return local_qpn.get() & mask_24_bits; }
    constexpr std::uint32_t source_qpn() const { return grh_path_qpn.get() & mask_24_bits; }
    // Such a CQE names an SRQ in the place of the source QP.
    constexpr bool is_xrc_receive() const { return !is_send() && (qpn() & xrc_target_flag) != 0; }
    // Only in a CQ that asked for timestamps. Its entries have no SL and no source LID.
    constexpr std::uint64_t timestamp() const {
        return std::uint64_t{sl_vlan.get()} << 32 | std::uint64_t{source_lid.get()} << 16 |
               std::uint64_t{timestamp_15_8} << 8 | timestamp_7_0;
    }
    constexpr bool owner() const { return (owner_opcode & owner_flag) != 0; }
    constexpr bool is_send() const { return (owner_opcode & send_flag) != 0; }
    constexpr std::uint8_t opcode() const { return owner_opcode & opcode_mask; }
    constexpr bool is_error() const { return opcode() == static_cast<std::uint8_t>(CqeOpcode::error); }

    // `code` is an Opcode or a CqeOpcode.
    template <typename Code>
    constexpr void set_owner_opcode(bool owner, bool send, Code code) {
        owner_opcode = static_cast<std::uint8_t>((owner ? owner_flag : 0) | (send ? send_flag : 0) |
                                                 (static_cast<std::uint8_t>(code) & opcode_mask));
    }
};
static_assert(sizeof(Cqe) == 32);

// What Linux chooses on a ConnectX-3.
inline constexpr std::uint32_t cqe_stride = 64;

// A new ring is filled with this byte, which sets every owner bit, so that no entry is valid.
inline constexpr std::uint8_t unused_cqe_fill = 0xcc;

}  // namespace hcasim::mlx4
