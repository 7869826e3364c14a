// The queues that libmlx4 builds for what a program asks. Programs see these sizes, and come to rely on them.
// Arguments must be within the device's limits, or close enough not to overflow.
#pragma once

#include <algorithm>
#include <cstdint>

#include "hcasim/card/grants.h"
#include "hcasim/mlx4/wqe.h"

namespace hcasim::mlx4 {

constexpr std::uint32_t spare_wqes(std::uint32_t stride) {
    return prefetch_headroom / stride + 1;
}

constexpr SendQueueGrant grant_send_queue(bool datagram, std::uint32_t depth, std::uint32_t sges,
                                          std::uint32_t inline_bytes) {
    constexpr std::uint32_t piece_bytes = wqe_chunk - inline_header_bytes;
    const std::uint32_t header =
        sizeof(ControlSegment) + (datagram ? sizeof(DatagramSegment) : sizeof(RemoteAddressSegment));
    const std::uint32_t pieces = ceil_div(inline_bytes + header % wqe_chunk, piece_bytes);
    const std::uint32_t inline_units = ceil_div(inline_bytes + pieces * inline_header_bytes, wqe_unit);

    SendQueueGrant grant;
    grant.stride = ceil_pow2(std::max(header + wqe_unit * std::max(sges, inline_units), wqe_chunk));
    grant.slots = ceil_pow2(depth + spare_wqes(grant.stride));
    grant.max_wr = grant.slots - spare_wqes(grant.stride);
    const std::uint32_t room = grant.stride - header;
    grant.max_sge = room / wqe_unit;
    grant.max_inline = room - inline_header_bytes * ceil_div(room, wqe_chunk);
    return grant;
}

// mlx4_ib takes no inline data, and keeps room for the longest header of the QP's type.
constexpr SendQueueGrant grant_kernel_send_queue(bool unreliable_connected, std::uint32_t depth,
                                                 std::uint32_t sges) {
    const std::uint32_t header = unreliable_connected ? 32 : 64;
    SendQueueGrant grant;
    grant.stride = ceil_pow2(header + wqe_unit * std::max(sges, 1U));
    grant.slots = ceil_pow2(depth + spare_wqes(grant.stride));
    grant.max_wr = grant.slots - spare_wqes(grant.stride);
    grant.max_sge = (grant.stride - header) / wqe_unit;
    return grant;
}

// Every slot is usable.
constexpr ReceiveQueueGrant grant_receive_queue(std::uint32_t depth, std::uint32_t sges) {
    return {wqe_unit * ceil_pow2(sges), ceil_pow2(depth), ceil_pow2(sges)};
}

// One buffer holds both queues of a QP, and the one with the larger stride comes first.
struct QpBufferLayout {
    std::uint32_t send_offset = 0;
    std::uint32_t receive_offset = 0;
    std::uint32_t bytes = 0;
};

constexpr QpBufferLayout lay_out_qp_buffer(std::uint32_t send_slots, std::uint32_t send_stride,
                                           std::uint32_t receive_slots, std::uint32_t receive_stride) {
    const std::uint32_t send_bytes = send_slots * send_stride;
    const std::uint32_t receive_bytes = receive_slots * receive_stride;
    if (receive_stride > send_stride) {
        return {receive_bytes, 0, send_bytes + receive_bytes};
    }
    return {0, send_bytes, send_bytes + receive_bytes};
}

}  // namespace hcasim::mlx4
