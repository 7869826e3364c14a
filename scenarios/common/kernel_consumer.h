// What the scenarios about kernel code share. On hardware they run in user space instead, and say so.
#pragma once

#include <string>

#include "connection.h"
#include "hcasim/dv.h"

namespace scenario {

inline constexpr const char* needs_kernel = "only kernel code, or hcasim's provider, can do this";
inline constexpr const char* ran_in_user_space =
    "The argument was about kernel code. This ran in user space, where each event also wakes a thread.";

// Returns null if the device offers no choice.
inline const hcasimdv_ops* choose_path(const Device& device, hcasimdv_path path) {
    const hcasimdv_ops* direct = hcasimdv_query(device.context.get());
    if (direct != nullptr) {
        check_verb(direct->set_path(device.context.get(), path), "set_path");
    }
    return direct;
}

inline Owned<ibv_comp_channel> make_channel(const Device& device) {
    Owned<ibv_comp_channel> channel(ibv_create_comp_channel(device.context.get()), ibv_destroy_comp_channel);
    check(channel != nullptr, "ibv_create_comp_channel");
    return channel;
}

inline void arm(const Connection& connection) {
    check_verb(ibv_req_notify_cq(connection.cq.get(), 0), "ibv_req_notify_cq");
}

// Waits for an event, and returns the connection whose CQ raised it.
inline Connection& take_event(ibv_comp_channel& channel) {
    ibv_cq* cq = nullptr;
    void* owner = nullptr;
    check(ibv_get_cq_event(&channel, &cq, &owner) == 0, "ibv_get_cq_event");
    ibv_ack_cq_events(cq, 1);
    return *static_cast<Connection*>(owner);
}

// Waits for an event, and calls `poll` on its connection twice. The first call empties the CQ, or arming
// would raise another event at once. The second finds what came in between, for which some devices raise
// none.
template <typename Poll>
void handle_event(ibv_comp_channel& channel, Poll poll) {
    Connection& connection = take_event(channel);
    poll(connection);
    arm(connection);
    poll(connection);
}

}  // namespace scenario
