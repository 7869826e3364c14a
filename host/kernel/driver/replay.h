// Applies what a thread did on the data path, at the times at which it did it.
#pragma once

#include <cstdint>

#include "host/kernel/uverbs/context.h"
#include "host/protocol/driver_event.h"

namespace hcasim::host {

// An event that makes no sense is ignored.
void replay_driver_event(Context& context, const DriverEvent& event, const std::uint8_t* bytes,
                         const ProgramOrigin& origin);

}  // namespace hcasim::host
