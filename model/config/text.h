// Small helpers for reading what users type, and for telling them what they probably meant.
#pragma once

#include <string>
#include <string_view>

#include "hcasim/registry.h"

namespace hcasim::config {

// Also drops the no-break spaces that text copied from a document brings along.
std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);
Names split(std::string_view text, char separator);
std::string join(const Names& names, std::string_view separator);

// The start of a user's text, fit for a message: part of one line, without control characters.
std::string excerpt(std::string_view text, std::size_t most_bytes = 80);
// The same, in single quotes.
std::string quote(std::string_view text);

// The candidate that is fewest edits away. `candidates` must not be empty.
std::string nearest(std::string_view name, const Names& candidates);

// "unknown WHAT 'NAME'; did you mean 'NEAREST'?"
std::string unknown_name(std::string_view what, std::string_view name, const Names& candidates);

}  // namespace hcasim::config
