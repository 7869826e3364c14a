// Streams probes to a file as Perfetto's protobuf, in bounded memory. docs/trace.md describes the format.
#pragma once

#include <memory>
#include <string>

#include "tools/trace/output.h"

namespace hcasim::trace {

std::unique_ptr<Output> make_pftrace_writer(const std::string& path, const RunDescription& run);

}  // namespace hcasim::trace
