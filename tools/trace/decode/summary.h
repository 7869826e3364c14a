// The little that an analysis needs to know about a WQE, a packet or a CQE. Any bytes are safe to pass.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "hcasim/ib/headers.h"
#include "hcasim/mlx4/wqe.h"
#include "hcasim/probe.h"

namespace hcasim::trace {

// What lies beyond the end of `bytes` reads as zero.
template <typename Layout>
Layout read_at(std::string_view bytes, std::size_t offset = 0) {
    Layout layout{};
    if (offset < bytes.size()) {
        std::memcpy(static_cast<void*>(&layout), bytes.data() + offset,
                    std::min(sizeof layout, bytes.size() - offset));
    }
    return layout;
}

struct WqeSummary {
    mlx4::Opcode opcode = mlx4::Opcode::nop;
    std::int64_t bytes = 0;
    bool is_inline = false;
    bool signalled = false;
};

// Only its QP says whether a WQE has a datagram segment.
WqeSummary summarise_wqe(std::string_view wqe, bool datagram);
// Where its data segments or inline data start; the WQE's size if it has none.
std::size_t data_offset(std::string_view wqe, bool datagram);
// The room that the data segment or the piece of inline data at `offset` takes.
std::size_t data_size_at(std::string_view wqe, std::size_t offset);

// The longest headers fit in this many bytes.
inline constexpr std::size_t packet_head_size = 96;
// `head` is the start of a packet of `size` bytes.
std::optional<ib::Headers> decode_head(std::string_view head, std::size_t size);
std::optional<ib::Headers> decode_head(const Evidence& head, std::size_t size);

// Such as "send" and "fetch_add".
std::string_view opcode_name(mlx4::Opcode opcode);
// Such as "write_first"; an acknowledge packet is "ack", "rnr_nak" or "nak".
std::string_view packet_name(const ib::Headers& headers);
// Such as "WRITE_FIRST".
std::string packet_title(std::string_view head, std::size_t size);
std::string upper_case(std::string_view name);

}  // namespace hcasim::trace
