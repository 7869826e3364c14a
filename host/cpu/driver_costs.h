#pragma once

#include <array>

#include "hcasim/parameters.h"
#include "host/protocol/driver_event.h"

namespace hcasim::host {

using DriverCosts = std::array<Time, static_cast<std::size_t>(DriverStep::count)>;

// The one table from which every post and poll is charged, whichever provider runs.
DriverCosts driver_costs(const config::Parameters& parameters);
// Its counterpart for contexts on the kernel path.
DriverCosts kernel_driver_costs(const config::Parameters& parameters);

}  // namespace hcasim::host
