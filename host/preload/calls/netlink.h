// Netlink sockets that tell of the node in place of the host. The program holds a local socket that is
// connected to itself, on which we send the answer in place of each request. So it polls, peeks and blocks as
// any socket does.
#pragma once

#include "host/preload/syscall.h"
#include "host/protocol/netlink.h"

namespace hcasim::preload {

// Stands for socket(AF_NETLINK, type, family), where the family is NETLINK_ROUTE or NETLINK_RDMA.
long open_netlink_socket(int type, int family);
bool is_netlink_call(const Syscall& call);
long call_on_netlink_socket(const Syscall& call);

void send_netlink_answer(int socket, std::string_view message);

// Sends all but the message that ends the answer, and returns the error that this is to carry.
int answer_route_request(int socket, const protocol::NetlinkRequest& request);

}  // namespace hcasim::preload
