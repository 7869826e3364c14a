// The connection manager's messages, and their form on the wire: the management datagrams of chapter 12 of
// the InfiniBand specification, with the IP addressing of its annex A11.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "host/kernel/cm/address.h"

namespace hcasim::host::cm {

using Datagram = std::array<std::uint8_t, 256>;

// The values are attribute ids.
enum class MessageKind : std::uint16_t {
    request = 0x10,      // REQ
    receipt,             // MRA
    reject,              // REJ
    reply,               // REP
    ready,               // RTU
    disconnect_request,  // DREQ
    disconnect_reply,    // DREP
    service_request,     // SIDR_REQ, which finds a UD QP
    service_reply,       // SIDR_REP
};

// Values of Message::reason in a rejection.
namespace rejection {
inline constexpr std::uint32_t timeout = 4;
inline constexpr std::uint32_t invalid_service = 8;
inline constexpr std::uint32_t stale_connection = 10;
inline constexpr std::uint32_t consumer = 28;
inline constexpr std::uint32_t vendor_option = 35;
}  // namespace rejection

// Values of Message::reason in a service reply.
namespace service_status {
inline constexpr std::uint32_t found = 0;
inline constexpr std::uint32_t unsupported = 1;
inline constexpr std::uint32_t rejected = 2;
}  // namespace service_status

// Values of Message::subject.
namespace subject {
inline constexpr std::uint32_t request = 0;
inline constexpr std::uint32_t reply = 1;
inline constexpr std::uint32_t other = 2;
}  // namespace subject

// Values of Message::transport.
namespace transport_type {
inline constexpr std::uint32_t rc = 0;
inline constexpr std::uint32_t uc = 1;
inline constexpr std::uint32_t xrc = 3;
}  // namespace transport_type

// A wait is 4.096 us times 2 to the power of its code. The values are Linux's.
inline constexpr std::uint32_t response_timeout_code = 20;
inline constexpr std::uint32_t receipt_timeout_code = 24;
inline constexpr std::uint32_t adapter_ack_delay_code = 15;
inline constexpr std::uint32_t longest_wait_code = 31;
inline constexpr std::uint32_t most_retries = 15;

// The kind says which fields travel. "Local" is the sender.
struct Message {
    std::uint32_t offered_qpn() const { return qpn | xrc_qpn; }

    MessageKind kind = MessageKind::request;
    std::uint32_t local_id = 0;  // in a service reply, that of the request
    std::uint32_t remote_id = 0;
    std::uint64_t port_space = 0;
    Address source{};  // with AF_IB no addresses travel, and the program has their room for private data
    Address destination{};
    std::uint64_t node_guid = 0;

    std::uint32_t qpn = 0;
    std::uint32_t xrc_qpn = 0;  // stands for `qpn` in the reply of an XRC target
    std::uint32_t qkey = 0;
    std::uint32_t psn = 0;
    std::uint32_t transport = 0;
    std::uint32_t responder_resources = 0;
    std::uint32_t initiator_depth = 0;
    std::uint32_t flow_control = 0;
    std::uint32_t retry_count = 0;
    std::uint32_t rnr_retry_count = 0;
    std::uint32_t srq = 0;
    std::uint32_t reason = 0;
    std::uint32_t subject = 0;  // of a rejection or a receipt
    std::uint32_t ece_vendor = 0;
    std::uint32_t ece_options = 0;

    std::uint32_t local_lid = 0;
    std::uint32_t remote_lid = 0;
    ib::Gid local_gid{};
    ib::Gid remote_gid{};
    std::uint32_t mtu = 0;
    std::uint32_t traffic_class = 0;
    std::uint32_t service_level = 0;
    std::uint32_t ack_timeout = 0;

    // No length travels, so it arrives padded with zeros to all the room there is.
    std::vector<std::uint8_t> private_data{};
    // The bytes that held the IP addresses of a request that has arrived.
    std::vector<std::uint8_t> ip_header{};
};

std::size_t private_data_room(const Message& message);
// As the specification has it, such as "REQ".
const char* name_of(MessageKind kind);

// The private data must fit.
Datagram encode(const Message& message);
std::optional<Message> decode(const Datagram& datagram);

}  // namespace hcasim::host::cm
