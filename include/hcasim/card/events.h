// The events of an adapter, whose codes both families share.
#pragma once

#include <cstdint>

namespace hcasim::card {

enum class EventType : std::uint8_t {
    completion = 0x00,
    path_migrated = 0x01,
    communication_established = 0x02,
    send_queue_drained = 0x03,
    cq_error = 0x04,
    qp_fatal = 0x05,
    path_migration_failed = 0x07,
    device_fatal = 0x08,
    port_change = 0x09,
    command_done = 0x0a,
    eq_overflow = 0x0f,
    qp_invalid_request = 0x10,
    qp_access_error = 0x11,
    srq_error = 0x12,
    last_wqe_reached = 0x13,
    srq_limit_reached = 0x14,
};

enum class ArmCommand : std::uint8_t { solicited = 1, any = 2 };

}  // namespace hcasim::card
