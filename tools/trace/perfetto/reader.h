// Plays a .pftrace of ours back as the probes that it was written from, in bounded memory.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>

#include "tools/trace/timeline_reader.h"

namespace hcasim::trace {

// Leaves the file as it was unless it begins with the signature.
bool take_pftrace_signature(std::FILE& file);
// Reads what follows the signature, and throws as read_timeline() does. `size` is 0 if it is not known.
RunEnd read_pftrace(std::FILE& file, const std::string& name, std::int64_t size, const Playback& playback);

}  // namespace hcasim::trace
