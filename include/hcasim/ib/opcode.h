// The opcode of the base transport header, and what each one implies.
#pragma once

#include <cstdint>

namespace hcasim::ib {

// The opcode's top three bits.
enum class Transport : std::uint8_t { rc = 0x00, uc = 0x20, ud = 0x60, xrc = 0xa0 };

constexpr bool is_reliable(Transport transport) {
    return transport == Transport::rc || transport == Transport::xrc;
}

// Its low five bits.
enum class Operation : std::uint8_t {
    send_first = 0x00,
    send_middle = 0x01,
    send_last = 0x02,
    send_last_immediate = 0x03,
    send_only = 0x04,
    send_only_immediate = 0x05,
    write_first = 0x06,
    write_middle = 0x07,
    write_last = 0x08,
    write_last_immediate = 0x09,
    write_only = 0x0a,
    write_only_immediate = 0x0b,
    read_request = 0x0c,
    read_response_first = 0x0d,
    read_response_middle = 0x0e,
    read_response_last = 0x0f,
    read_response_only = 0x10,
    acknowledge = 0x11,
    atomic_acknowledge = 0x12,
    compare_swap = 0x13,
    fetch_add = 0x14,
    send_last_invalidate = 0x16,
    send_only_invalidate = 0x17,
};

// A set of operations is a mask with one bit for each.
template <typename... Operations>
constexpr bool is_one_of(Operation operation, Operations... members) {
    const std::uint32_t set = ((1U << static_cast<unsigned>(members)) | ...);
    return (set >> static_cast<unsigned>(operation) & 1U) != 0;
}

constexpr bool has_invalidate(Operation operation) {
    return is_one_of(operation, Operation::send_last_invalidate, Operation::send_only_invalidate);
}

constexpr bool has_immediate(Operation operation) {
    return is_one_of(operation, Operation::send_last_immediate, Operation::send_only_immediate,
                     Operation::write_last_immediate, Operation::write_only_immediate);
}

constexpr bool is_send(Operation operation) {
    return operation <= Operation::send_only_immediate || has_invalidate(operation);
}

constexpr bool is_write(Operation operation) {
    return operation >= Operation::write_first && operation <= Operation::write_only_immediate;
}

constexpr bool is_atomic(Operation operation) {
    return is_one_of(operation, Operation::compare_swap, Operation::fetch_add);
}

constexpr bool is_read_response(Operation operation) {
    return operation >= Operation::read_response_first && operation <= Operation::read_response_only;
}

constexpr bool is_response(Operation operation) {
    return operation >= Operation::read_response_first && operation <= Operation::atomic_acknowledge;
}

constexpr bool starts_message(Operation operation) {
    return !is_one_of(operation, Operation::send_middle, Operation::send_last, Operation::send_last_immediate,
                      Operation::send_last_invalidate, Operation::write_middle, Operation::write_last,
                      Operation::write_last_immediate, Operation::read_response_middle,
                      Operation::read_response_last);
}

constexpr bool ends_message(Operation operation) {
    return !is_one_of(operation, Operation::send_first, Operation::send_middle, Operation::write_first,
                      Operation::write_middle, Operation::read_response_first,
                      Operation::read_response_middle);
}

constexpr bool has_reth(Operation operation) {
    return (is_write(operation) && starts_message(operation)) || operation == Operation::read_request;
}

constexpr bool has_aeth(Operation operation) {
    return is_response(operation) && operation != Operation::read_response_middle;
}

constexpr bool is_defined(Transport transport, Operation operation) {
    switch (transport) {
        case Transport::rc:
        case Transport::xrc:
            return operation <= Operation::fetch_add || has_invalidate(operation);
        case Transport::uc:
            return operation <= Operation::write_only_immediate;
        case Transport::ud:
            return is_one_of(operation, Operation::send_only, Operation::send_only_immediate);
    }
    return false;
}

// The syndrome of the acknowledge extended header.
namespace aeth {
inline constexpr std::uint8_t kind_mask = 0x60;
inline constexpr std::uint8_t timer_mask = 0x1f;

inline constexpr std::uint8_t ack = 0x1f;      // with no end-to-end credit limit
inline constexpr std::uint8_t rnr_nak = 0x20;  // plus the code of the time to wait
inline constexpr std::uint8_t sequence_nak = 0x60;
inline constexpr std::uint8_t invalid_request_nak = 0x61;
inline constexpr std::uint8_t access_nak = 0x62;
inline constexpr std::uint8_t operational_nak = 0x63;

constexpr bool is_ack(std::uint8_t syndrome) {
    return (syndrome & kind_mask) == 0;
}
constexpr bool is_rnr_nak(std::uint8_t syndrome) {
    return (syndrome & kind_mask) == rnr_nak;
}
}  // namespace aeth

}  // namespace hcasim::ib
