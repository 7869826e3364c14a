#include "host/kernel/cm/offers.h"

#include <infiniband/verbs.h>

#include <algorithm>
#include <cstdlib>

#include "hcasim/card/ring.h"
#include "host/kernel/cm/manager.h"
#include "host/kernel/refusal.h"

namespace hcasim::host::cm {
namespace {

constexpr std::uint32_t most_qp_retries = 7;

template <typename Parameters>
void copy_private_data(const Message& message, Parameters& parameters) {
    std::copy(message.private_data.begin(), message.private_data.end(), parameters.private_data);
    parameters.private_data_len = static_cast<std::uint8_t>(message.private_data.size());
}

}  // namespace

void put_private_data(const std::uint8_t* data, std::size_t size, Message& message) {
    const std::size_t room = private_data_room(message);
    require(size <= room, EINVAL, "private_data_len is {}, over the limit of {} in a {}", size, room,
            name_of(message.kind));
    message.private_data.assign(data, data + size);
}

void put_offer(const Manager& manager, const Identifier& identifier, const rdma_ucm_conn_param& parameters,
               const rdma_ucm_ece& ece, Message& message) {
    put_private_data(parameters.private_data, parameters.private_data_len, message);
    const bool is_active = identifier.state == IdState::route_resolved;
    const auto cut = [&](const char* field, std::uint32_t value, std::uint32_t limit, std::uint32_t kept) {
        if (value > limit) {
            manager.report_setback("overflow", fmt::format("{} took {} as {}: it is {}, over the limit of {}",
                                                           is_active ? "rdma_connect" : "rdma_accept", field,
                                                           kept, value, limit));
        }
        return kept;
    };
    const auto masked = [&](const char* field, std::uint32_t value, std::uint32_t mask) {
        return cut(field, value, mask, value & mask);
    };
    const auto capped = [&](const char* field, std::uint32_t value, std::uint32_t limit) {
        return cut(field, value, limit, std::min(value, limit));
    };
    message.qpn = masked("qp_num", parameters.qp_num, card::mask_24_bits);
    if (identifier.is_datagram()) {
        return;
    }
    message.ece_vendor = masked("the ECE's vendor_id", ece.vendor_id, card::mask_24_bits);
    message.ece_options = ece.attr_mod;
    message.responder_resources = parameters.responder_resources;
    message.initiator_depth = parameters.initiator_depth;
    message.flow_control = masked("flow_control", parameters.flow_control, 1);
    message.retry_count = is_active ? capped("retry_count", parameters.retry_count, most_qp_retries) : 0;
    message.rnr_retry_count = capped("rnr_retry_count", parameters.rnr_retry_count, most_qp_retries);
    message.srq = capped("srq", parameters.srq, 1);

    // XRC goes one way, so each end leaves out what only the other direction would use.
    if (identifier.qp_type == IBV_QPT_XRC_SEND) {
        message.responder_resources = message.rnr_retry_count = message.srq = 0;
    } else if (identifier.qp_type == IBV_QPT_XRC_RECV) {
        message.initiator_depth = message.flow_control = 0;
        message.srq = 1;
        std::swap(message.qpn, message.xrc_qpn);
    }
}

// What the peer will initiate is what this end must respond to.
void take_offer(const Message& message, Connection& connection) {
    connection.remote_id = message.local_id;
    connection.remote_qpn = message.offered_qpn();
    connection.send_psn = message.psn;
    connection.responder_resources = static_cast<std::uint8_t>(message.initiator_depth);
    connection.initiator_depth = static_cast<std::uint8_t>(message.responder_resources);
    connection.rnr_retry_count = static_cast<std::uint8_t>(message.rnr_retry_count);
}

EventDetails details_of(const Message& message) {
    EventDetails details{{}, {message.ece_vendor, message.ece_options}};
    if (message.kind == MessageKind::service_request || message.kind == MessageKind::service_reply) {
        details.parameters.ud = {};
        copy_private_data(message, details.parameters.ud);
        return details;
    }
    rdma_ucm_conn_param& offer = details.parameters.conn;
    copy_private_data(message, offer);
    offer.qp_num = message.offered_qpn();
    offer.responder_resources = static_cast<std::uint8_t>(message.initiator_depth);
    offer.initiator_depth = static_cast<std::uint8_t>(message.responder_resources);
    offer.flow_control = static_cast<std::uint8_t>(message.flow_control);
    offer.retry_count = static_cast<std::uint8_t>(message.retry_count);
    offer.rnr_retry_count = static_cast<std::uint8_t>(message.rnr_retry_count);
    offer.srq = static_cast<std::uint8_t>(message.srq);
    return details;
}

// The sum of two powers of two, rounded up only if they are close.
std::uint8_t ack_timeout_for(std::uint8_t packet_lifetime) {
    const int round_trip = packet_lifetime + 1;
    const int delay = adapter_ack_delay_code;
    const int sum = std::max(round_trip, delay) + (std::abs(round_trip - delay) <= 1 ? 1 : 0);
    return static_cast<std::uint8_t>(std::min<int>(sum, longest_wait_code));
}

Time coded_wait(std::uint32_t code) {
    constexpr std::uint32_t millisecond_code = 8;
    return std::chrono::milliseconds(std::int64_t{1}
                                     << (std::max(code, millisecond_code) - millisecond_code));
}

}  // namespace hcasim::host::cm
