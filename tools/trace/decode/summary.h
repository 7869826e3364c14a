// The little that an analysis needs to know about a WQE, a packet or a CQE. Any bytes are safe to pass.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "hcasim/card/work.h"
#include "hcasim/ib/headers.h"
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
    card::Opcode opcode = card::Opcode::nop;
    std::int64_t bytes = 0;
    bool is_inline = false;
    bool signalled = false;
};

// Of either family.
constexpr bool is_send_wqe(Evidence::Kind kind) {
    return kind == Evidence::Kind::send_wqe || kind == Evidence::Kind::mlx5_send_wqe;
}
constexpr bool is_cqe(Evidence::Kind kind) {
    return kind == Evidence::Kind::cqe || kind == Evidence::Kind::mlx5_cqe;
}

// Only its QP's transport says which segments a WQE has.
WqeSummary summarise_wqe(Evidence::Kind kind, std::string_view wqe, ib::Transport transport);
bool is_error_cqe(Evidence::Kind kind, std::string_view cqe);

// The longest headers fit in this many bytes.
inline constexpr std::size_t packet_head_size = 96;
// `head` is the start of a packet of `size` bytes.
std::optional<ib::Headers> decode_head(std::string_view head, std::size_t size);
std::optional<ib::Headers> decode_head(const Evidence& head, std::size_t size);

// Such as "send" and "fetch_add".
std::string_view opcode_name(card::Opcode opcode);
// Such as "write_first"; an acknowledge packet is "ack", "rnr_nak" or "nak".
std::string_view packet_name(const ib::Headers& headers);
// Such as "WRITE_FIRST".
std::string packet_title(std::string_view head, std::size_t size);
std::string upper_case(std::string_view name);

}  // namespace hcasim::trace
