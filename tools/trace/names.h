// The words by which traces name blocks, evidence and requests. Readers rely on them: never change one.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "hcasim/probe.h"

namespace hcasim::trace {

std::string_view name_of(Block block);
std::string_view name_of(Evidence::Kind kind);

// "LID:QUEUE:NUMBER:SEQUENCE", such as "1:sq:72:5". As a number it would not fit a JSON reader's double.
std::string name_of(RequestId request);

std::optional<Block> parse_block(std::string_view name);
std::optional<Evidence::Kind> parse_evidence_kind(std::string_view name);
std::optional<RequestId> parse_request(std::string_view name);

}  // namespace hcasim::trace
