// WQEs, packets and CQEs, field by field. Any bytes are safe to pass.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hcasim/ib/opcode.h"
#include "hcasim/probe.h"

namespace hcasim::trace {

struct DecodedField {
    std::string_view name;
    std::string value;
};

// A segment of a WQE, or a header of a packet.
struct DecodedPart {
    std::string_view title;
    std::size_t offset = 0;
    std::string bytes;
    std::vector<DecodedField> fields;
};

using Decoded = std::vector<DecodedPart>;

Decoded decode_send_wqe(Evidence::Kind kind, std::string_view wqe, ib::Transport transport);
Decoded decode_receive_wqe(std::string_view wqe);
// `head` is the start of a packet of `size` bytes.
Decoded decode_packet(std::string_view head, std::size_t size);
Decoded decode_cqe(Evidence::Kind kind, std::string_view cqe);

}  // namespace hcasim::trace
