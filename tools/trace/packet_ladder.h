// Draws the first packets of a recording as a ladder, in an SVG file for a slide or a handout.
#pragma once

#include <memory>
#include <string>

#include "tools/trace/output.h"

namespace hcasim::trace {

std::unique_ptr<Output> make_packet_ladder(const std::string& path);

}  // namespace hcasim::trace
