// The commands of rdma_ucm's ABI. Those that came with AF_IB are refused, so librdmacm uses the ones for IP.
#pragma once

#include "host/kernel/file.h"

namespace hcasim::host::cm {

class EventChannel;
class Manager;

// Carries out one write(). Throws std::system_error to refuse it, with EAGAIN if it must wait for an event.
void execute_command(Manager& manager, EventChannel& channel, const Caller& caller, UserAddress buffer,
                     std::size_t size);

}  // namespace hcasim::host::cm
