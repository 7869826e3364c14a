// What we know about the program's descriptors.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <optional>

#include "host/preload/register_pages.h"
#include "host/preload/syscall.h"

namespace hcasim::preload {

// Verbs find these by the number of the device's descriptor, for as long as the pages are mapped.
struct DeviceState {
    bool has_direct_verbs = false;
    bool on_kernel_path = false;  // also of a file that was opened through the device
    bool outlives_close = false;
    std::optional<std::uint8_t> control_misses;  // in place of the parameter
    RegisterPage* pages = nullptr;
    std::uint8_t* clock = nullptr;
    std::uint8_t* calendar = nullptr;
    const ibv_context_ops* provider = nullptr;  // the entries that verbs.cpp has replaced
};

struct Descriptor : DeviceState {
    bool served = false;  // it stands in for one of the simulator's files
    bool is_device = false;
    bool watches_outside = false;  // a local socket to the outside, or an epoll set with such a descriptor
    bool ipv6_only = false;
    bool is_counter = false;  // of a port, in sysfs
    bool is_netlink = false;
    bool is_rdma_netlink = false;
    bool is_signalfd = false;
};

inline constexpr long descriptor_table_size = 65536;

// Beyond the table's end this gives a blank entry that nobody reads again.
Descriptor& descriptor(long number);

void mark_served(long number);

bool is_nonblocking(long number);

// Whether something that is not simulated may make the descriptor ready.
bool leads_outside(long number);
// Also true of a named pipe, whose other end could be anywhere.
bool may_lead_outside(long number);

}  // namespace hcasim::preload
