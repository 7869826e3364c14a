// Connections that are made and ended while any message may be lost.
#include <map>

#include "test/system/cm/guest/ends.h"

using namespace ends;

namespace {

// A letter for each event that the program acts on.
char act_on(rdma_cm_id* id, rdma_cm_event_type type) {
    rdma_conn_param offer = plain_offer();
    switch (type) {
        case RDMA_CM_EVENT_CONNECT_REQUEST:
            REQUIRE(rdma_accept(id, &offer) == 0);
            return 'q';
        case RDMA_CM_EVENT_CONNECT_RESPONSE:
            REQUIRE(rdma_establish(id) == 0 && rdma_disconnect(id) == 0);
            return 'p';
        case RDMA_CM_EVENT_DISCONNECTED:
            REQUIRE(rdma_disconnect(id) == 0);
            return 'd';
        case RDMA_CM_EVENT_ESTABLISHED:
            return 'e';
        case RDMA_CM_EVENT_TIMEWAIT_EXIT:
            return 't';
        case RDMA_CM_EVENT_UNREACHABLE:
            return 'u';
        default:
            return '?';
    }
}

}  // namespace

// Reports how many ids had each sequence of events.
GUEST_CASE(lossy) {
    rdma_cm_id* listener = listen_on("0.0.0.0", 7000);
    rdma_event_channel* channel = listener->channel;
    for (int count = 0; count < 40; ++count) {
        rdma_cm_id* id = route_to("127.0.0.1", 7000);
        REQUIRE(rdma_migrate_id(id, channel) == 0);
        call(id);
    }
    std::map<rdma_cm_id*, std::string> lives;
    for (rdma_cm_event* event = nullptr; !is_silent(channel, 2'000'000); rdma_ack_cm_event(event)) {
        REQUIRE(rdma_get_cm_event(channel, &event) == 0);
        lives[event->id] += act_on(event->id, event->event);
    }
    std::map<std::string, int> counts;
    for (const auto& life : lives) {
        ++counts[life.second];
    }
    for (const auto& [events, count] : counts) {
        guest::report(events.c_str(), count);
    }
}
