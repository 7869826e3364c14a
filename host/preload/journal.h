// A thread runs ahead of the model, so what it does to the adapter is written down, with its time.
#pragma once

#include "host/protocol/driver_event.h"

namespace hcasim::preload {

// `bytes` holds event.size bytes. Call it inside a Hook.
void write_journal(const DriverEvent& event, const void* bytes = nullptr);

}  // namespace hcasim::preload
