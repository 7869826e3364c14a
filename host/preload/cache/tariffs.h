// Decides how the code at an address is charged.
#pragma once

#include <optional>

#include "host/preload/cache/copier.h"

namespace hcasim::preload {

// Looks up the C library's functions that are not charged by their instructions.
void find_tolled_functions(void* c_library);

// Nothing, if the program could not run code there.
std::optional<BlockSource> source_at(CodePlace place);

}  // namespace hcasim::preload
