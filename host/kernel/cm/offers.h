// What each end offers for a connection, on its way from rdma_conn_param through a message to the peer's
// event.
#pragma once

#include "host/kernel/cm/channel.h"
#include "host/kernel/cm/identifier.h"

namespace hcasim::host::cm {

// Refuses data that the message has no room for.
void put_private_data(const std::uint8_t* data, std::size_t size, Message& message);
// Fills a request or a reply. Values that are too large for their fields are cut, and reported.
void put_offer(const Manager& manager, const Identifier& identifier, const rdma_ucm_conn_param& parameters,
               const rdma_ucm_ece& ece, Message& message);

void take_offer(const Message& message, Connection& connection);
EventDetails details_of(const Message& message);

// The time-out that allows for a packet's way there and back, and for the responder's delay.
std::uint8_t ack_timeout_for(std::uint8_t packet_lifetime);
// As Linux rounds it: to a power of two of milliseconds.
Time coded_wait(std::uint32_t code);

}  // namespace hcasim::host::cm
