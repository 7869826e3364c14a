// The entries of an mlx5's completion queues and event queues.
#pragma once

#include <array>
#include <cstdint>

#include "hcasim/card/events.h"
#include "hcasim/mlx5/wqe.h"

namespace hcasim::mlx5 {

enum class CqeKind : std::uint8_t {
    request = 0,
    received_write_immediate = 1,
    received_send = 2,
    received_send_immediate = 3,
    received_send_invalidate = 4,
    resize = 5,
    request_error = 13,
    receive_error = 14,
    invalid = 15,
};

// Version 0 of the format, which names the QP and the SRQ. In a ring of 128-byte entries, this is the second
// half of each.
struct Cqe64 {
    // In kind_owner. A small payload takes the place of the first half of this struct, and a larger one the
    // 64 bytes before it.
    static constexpr std::uint8_t owner_flag = 1;
    static constexpr std::uint8_t payload_in_32_bytes = 4;
    static constexpr std::uint8_t payload_in_64_bytes = 8;
    // In flags_qpn.
    static constexpr std::uint32_t grh_flag = 1U << 28;

    std::array<std::uint8_t, 22> reserved1;
    Be16 source_lid;
    Be32 flags_qpn;  // 29:28 GRH, 27:24 SL, 23:0 source QPN
    Be32 reserved2;
    Be32 srqn;
    Be32 immediate;  // or the invalidated key, or the P_Key index
    Be32 reserved3;
    Be32 byte_count;
    Be64 timestamp;   // of an error, 15:8 the vendor's syndrome and 7:0 the syndrome
    Be32 opcode_qpn;  // 31:24 the WQE's opcode, 23:0 QPN
    Be16 wqe_index;   // the index of a send's first chunk, or of a receive's slot
    std::uint8_t signature;
    std::uint8_t kind_owner;

    constexpr CqeKind kind() const { return static_cast<CqeKind>(kind_owner >> 4); }
    constexpr bool owner() const { return (kind_owner & owner_flag) != 0; }
    constexpr bool is_error() const {
        return kind() == CqeKind::request_error || kind() == CqeKind::receive_error;
    }
    constexpr bool is_send() const { return kind() == CqeKind::request || kind() == CqeKind::request_error; }
    constexpr card::Syndrome syndrome() const {
        return static_cast<card::Syndrome>(is_error() ? timestamp.get() & 0xff : 0);
    }
};
static_assert(sizeof(Cqe64) == 64);

struct Eqe64 {
    // Subtypes of port_change.
    static constexpr std::uint8_t port_down = 1;
    static constexpr std::uint8_t port_active = 4;

    std::uint8_t reserved1;
    card::EventType type;
    std::uint8_t reserved2;
    std::uint8_t subtype;
    std::array<Be32, 7> reserved3;
    Be32 failed_cqn;
    Be32 reserved4;
    Be32 port_syndrome;  // 31:28 port, 7:0 a CQ's syndrome
    std::array<Be32, 3> reserved5;
    Be32 queue_number;  // 23:0 CQN, QPN or SRQN
    std::array<std::uint8_t, 3> reserved6;
    std::uint8_t owner;
};
static_assert(sizeof(Eqe64) == 64);

}  // namespace hcasim::mlx5
