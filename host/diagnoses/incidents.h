// Tells the run's observer which posts the driver refused, and which buffers it lent to the adapter.
#pragma once

#include <algorithm>
#include <cstring>

#include "host/kernel/uverbs/context.h"
#include "host/protocol/driver_event.h"

namespace hcasim::host {

// The bytes that follow an event, which its program may have cut short.
template <typename Details>
Details details_of(const DriverEvent& event, const std::uint8_t* bytes) {
    Details details{};
    std::memcpy(&details, bytes, std::min<std::size_t>(event.size, sizeof details));
    return details;
}

// For the events that only diagnoses need.
void replay_for_diagnosis(const Context& context, const DriverEvent& event, const std::uint8_t* bytes);

}  // namespace hcasim::host
