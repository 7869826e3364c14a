#include <unistd.h>

#include <cerrno>

#include "test/kit/endpoint.h"

using guest::Endpoint;
using guest::report;

namespace {

void report_event(const Endpoint& endpoint, const std::string& name) {
    ibv_async_event event{};
    REQUIRE(ibv_get_async_event(endpoint.context, &event) == 0);
    ibv_ack_async_event(&event);
    report((name + "_event").c_str(), event.event_type);
    report((name + "_ns").c_str(), guest::now_ns());
    ibv_port_attr port{};
    const int error = ibv_query_port(endpoint.context, 1, &port);
    report((name + "_state").c_str(), error != 0 ? -error : port.state);
    REQUIRE(event.event_type == IBV_EVENT_DEVICE_FATAL || event.element.port_num == 1);
}

}  // namespace

// Ten WRITEs, one after the other, which make twenty packets.
GUEST_CASE(ten_writes) {
    Endpoint endpoint;
    endpoint.meet(argument);
    const std::int64_t began = guest::now_ns();
    int status = IBV_WC_SUCCESS;
    int done = 0;
    for (; !argument.empty() && done < 10 && status == IBV_WC_SUCCESS;
         done += status == IBV_WC_SUCCESS ? 1 : 0) {
        endpoint.post(IBV_WR_RDMA_WRITE);
        status = endpoint.await().status;
    }
    report("done", done);
    report("status", status);
    report("ns", guest::now_ns() - began);
    endpoint.barrier();
    REQUIRE(status == IBV_WC_SUCCESS);
}

GUEST_CASE(loopback_write) {
    const guest::Loopback pair;
    pair.near.post(IBV_WR_RDMA_WRITE);
    report("status", pair.near.await().status);
}

GUEST_CASE(watches_port) {
    const Endpoint endpoint;
    report_event(endpoint, "first");
    report_event(endpoint, "second");
}

GUEST_CASE(outlives_adapter) {
    const guest::Loopback pair;
    report_event(pair.near, "fatal");
    pair.near.post(IBV_WR_RDMA_WRITE);
    sleep(10);
    ibv_wc completion{};
    report("completions", ibv_poll_cq(pair.near.cq, 1, &completion));
    report("alloc_error", ibv_alloc_pd(pair.near.context) == nullptr ? errno : 0);
}

// The client takes it for granted that the server's receive is there, which it is unless the server is late.
GUEST_CASE(races) {
    guest::EndpointOptions options;
    options.rnr_retries = 0;
    Endpoint endpoint(options);
    endpoint.meet(argument);
    if (argument.empty()) {
        endpoint.post_receive();
    } else {
        guest::spin_for_ns(5000);
        endpoint.post(IBV_WR_SEND);
        report("status", endpoint.await().status);
    }
    endpoint.barrier();
}
