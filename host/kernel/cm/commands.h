// The commands of rdma_ucm's ABI.
#pragma once

#include "host/kernel/file.h"

namespace hcasim::host::cm {

class EventChannel;
class Manager;

// Carries out one write().
CallResult execute_command(Manager& manager, EventChannel& channel, const Caller& caller, UserAddress buffer,
                           std::size_t size);

}  // namespace hcasim::host::cm
