// Keeps users' text, which may hold any bytes, as text in a terminal, a page or a shell.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "tools/common/words.h"

namespace hcasim {

// The length of the well-formed UTF-8 character that starts `bytes`, or 0.
std::size_t utf8_length(std::string_view bytes);

// Control characters and bytes that are not UTF-8 become \xNN, so that a terminal shows them.
std::string printable(std::string_view bytes);
// Printable, for an element or a quoted attribute of XML or HTML.
std::string xml_text(std::string_view bytes);

enum class Unprintable {
    escaped,  // inside $'...', for people; bash reads that, but not every sh does
    kept,     // for any sh
};

// A line that a shell splits into exactly these words.
std::string shell_line(const Words& words, Unprintable unprintable = Unprintable::escaped);

}  // namespace hcasim
