// The words by which traces name blocks, evidence and requests. Readers rely on them: never change one.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "hcasim/request_name.h"

namespace hcasim::trace {

std::string_view name_of(Block block);
std::string_view name_of(Evidence::Kind kind);

using hcasim::name_of;

// These two are for people, and printable. Such as "kv 2.1", for thread 1 of process 2.
std::string title_of(const ProgramThread& thread);
// Such as "lookup (kv.c:57)", or "kv+0x1a2b" if the object has no symbols.
std::string title_of(const CodeSite& site);
// The same without the line, so that all sites in a function have one title.
std::string function_of(const CodeSite& site);

std::optional<Block> parse_block(std::string_view name);
std::optional<Evidence::Kind> parse_evidence_kind(std::string_view name);
std::optional<RequestId> parse_request(std::string_view name);

}  // namespace hcasim::trace
