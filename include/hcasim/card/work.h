// The codes, segments and doorbell records that mlx5 has kept from mlx4.
#pragma once

#include <array>
#include <cstdint>

#include "hcasim/card/big_endian.h"
#include "hcasim/card/ring.h"

namespace hcasim::card {

// A WQE's size is counted in units. A send ring is made of chunks.
inline constexpr std::uint32_t wqe_unit = 16;
inline constexpr std::uint32_t wqe_chunk = 64;

// The adapter reads a queue this far ahead of its work. An mlx4 may read past the last valid WQE.
inline constexpr std::uint32_t prefetch_headroom = 2048;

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

enum class Syndrome : std::uint8_t {
    none = 0x00,
    local_length = 0x01,
    local_qp_operation = 0x02,
    local_protection = 0x04,
    flushed = 0x05,
    window_bind = 0x06,
    bad_response = 0x10,
    local_access = 0x11,
    remote_invalid_request = 0x12,
    remote_access = 0x13,
    remote_operation = 0x14,
    retry_exceeded = 0x15,
    rnr_retry_exceeded = 0x16,
    remote_aborted = 0x22,
};

// The firmware's own code beside a syndrome, as public logs of ConnectX cards show it; 0 where none does.
constexpr std::uint8_t usual_vendor_syndrome(Syndrome syndrome) {
    switch (syndrome) {
        case Syndrome::local_length:
            return 0xd7;
        case Syndrome::local_protection:
            return 0x32;
        case Syndrome::flushed:
            return 0xf9;
        case Syndrome::remote_invalid_request:
            return 0x8a;
        case Syndrome::remote_access:
            return 0x88;
        case Syndrome::remote_operation:
            return 0x89;
        case Syndrome::retry_exceeded:
            return 0x81;
        case Syndrome::rnr_retry_exceeded:
            return 0x87;
        default:
            return 0;
    }
}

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

// Where a data segment could start, a first word with this flag is instead the header of a piece of inline
// data, and holds its length.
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

// The doorbell record of an RQ or an SRQ. Posting a receive makes no MMIO store.
struct ReceiveRecord {
    Be32 word;

    static constexpr ReceiveRecord of(std::uint32_t posted) { return {Be32(posted & 0xffff)}; }
    constexpr std::uint16_t posted() const { return static_cast<std::uint16_t>(word.get()); }
};
static_assert(sizeof(ReceiveRecord) == 4);

struct CqRecord {
    Be32 index;
    Be32 arm;  // a copy of the latest arming

    constexpr std::uint32_t consumer_index() const { return index.get() & mask_24_bits; }
};
static_assert(sizeof(CqRecord) == 8);

// Marks the number of an XRC target QP.
inline constexpr std::uint32_t xrc_target_flag = 1U << 23;

}  // namespace hcasim::card
