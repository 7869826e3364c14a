// Each node has a loopback address of its own, which takes the place of the wildcard and of localhost.
#pragma once

#include <netinet/in.h>

#include <cstdint>

#include "host/preload/syscall.h"

namespace hcasim::preload {

class NodeAddress {
public:
    // Takes a destination, and returns whether it lies inside the run. If so, binds the socket if it is
    // not yet bound, as the peer would otherwise see it as 127.0.0.1.
    bool localise(int socket, const void* address, socklen_t size);
    // Takes any address, and returns whether it lies inside the run.
    bool assign(const void* address, socklen_t size);

    void set_host(std::uint32_t host);
    std::uint16_t port() const { return ntohs(ipv4_.sin_port); }
    void* address() { return &ipv4_; }

private:
    union {
        sockaddr_in ipv4_;
        sockaddr_in6 ipv6_{};
    };
};

// Runs a call whose arguments at `index` are a destination and its size.
long with_node_address(const Syscall& call, std::size_t index);

bool has_foreign_peer(long socket);
// Call it, inside a Hook, for a socket that has just been connected.
void note_local_peer(long socket);
bool is_stream(long socket);

}  // namespace hcasim::preload
