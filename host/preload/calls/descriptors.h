// What we know about the program's descriptors, and the calls on those that the simulator serves.
#pragma once

#include <infiniband/verbs.h>
#include <sys/socket.h>

#include <cstdint>

#include "host/preload/syscall.h"

namespace hcasim::preload {

struct Descriptor {
    bool served = false;  // it stands in for one of the simulator's files
    bool is_device = false;
    bool has_direct_verbs = false;
    bool on_kernel_path = false;   // a device, or a file that was opened through it
    bool watches_outside = false;  // a local socket to the outside, or an epoll set with such a descriptor
    bool ipv6_only = false;
    bool is_counter = false;  // of a port, in sysfs
    bool is_route_socket = false;
    bool is_signalfd = false;
    bool outlives_close = false;  // it was a device, whose pages below are still mapped
    std::uint8_t* uar = nullptr;
    std::uint8_t* blueflame = nullptr;
    std::uint8_t* clock = nullptr;
    const ibv_context_ops* provider = nullptr;  // the entries that verbs.cpp has replaced
};

// Beyond the table's end this gives a blank entry that nobody reads again.
Descriptor& descriptor(long number);

// After exec.
void adopt_inherited_files();

// For those among a message's SCM_RIGHTS: before it is sent, if that has failed, and once it has arrived.
void release_files_in(msghdr& message);
void take_back_files_in(msghdr& message);
void adopt_files_in(msghdr& message);

// Call it inside a Hook, after a request that opened a file. `flags` are those of open().
long install_opened_file(int flags);
// Serves read, write, readv or writev.
long transfer_on_served_file(const Syscall& call);

bool is_nonblocking(long number);

// Whether something that is not simulated may make the descriptor ready.
bool leads_outside(long number);
// Also true of a named pipe, whose other end could be anywhere.
bool may_lead_outside(long number);

}  // namespace hcasim::preload
