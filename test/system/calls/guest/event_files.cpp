// The files of the adapter, which have no native run to compare with.
#include <poll.h>
#include <sys/epoll.h>

#include <cstdio>

#include "test/kit/endpoint.h"
#include "test/system/calls/guest/transcript.h"

using namespace guest;

namespace {

EndpointOptions with_channel() {
    EndpointOptions options;
    options.has_channel = true;
    return options;
}

// Each comes from a CQ of its own, as one CQ raises no second event until the first has been read.
void raise_completion_event(const Endpoint& end) {
    ibv_cq* cq = ibv_create_cq(end.context, 1, nullptr, end.channel, 0);
    ibv_qp* qp = kit::create_qp(end.pd, cq, IBV_QPT_RC, {1, 1, 1, 1, 0});
    ibv_recv_wr receive{};
    ibv_recv_wr* refused = nullptr;
    REQUIRE(kit::bring_up(qp, kit::attributes_towards(0, 0), IBV_QPS_INIT) == 0 &&
            ibv_req_notify_cq(cq, 0) == 0 && ibv_post_recv(qp, &receive, &refused) == 0 &&
            kit::move_to(qp, IBV_QPS_ERR) == 0);
    usleep(100);
}

}  // namespace

GUEST_CASE(event_edges) {
    const Loopback ends(with_channel());
    const int channel = ends.near.channel->fd;
    const int set = epoll_create1(0);
    epoll_event event{EPOLLIN | EPOLLOUT | EPOLLET, {}};
    REQUIRE(epoll_ctl(set, EPOLL_CTL_ADD, channel, &event) == 0);
    std::array<pollfd, 2> entries = {
        {{channel, POLLIN | POLLOUT, 0}, {ends.near.context->async_fd, POLLOUT, 0}}};
    report("ready_at_first", poll(entries.data(), entries.size(), 0));
    int edges = 0;
    for (int round = 0; round < 3; ++round) {
        raise_completion_event(ends.near);
        edges += epoll_wait(set, &event, 1, 0) == 1 && event.events == EPOLLIN ? 1 : 0;
        edges += epoll_wait(set, &event, 1, 0);
    }
    report("edges", edges);
    unsigned events = 0;
    for (; poll(entries.data(), 1, 0) == 1; ++events) {
        ibv_cq* cq = nullptr;
        void* context = nullptr;
        REQUIRE(ibv_get_cq_event(ends.near.channel, &cq, &context) == 0 &&
                epoll_wait(set, &event, 1, 0) == 0);
    }
    report("events", events);
    std::fflush(stdout);
    _exit(0);
}

GUEST_CASE(closed_while_mapped) {
    const Loopback ends;
    closefrom(3);
    const Loopback others;
    for (const Endpoint* end : {&ends.near, &others.near, &ends.near}) {
        end->post(IBV_WR_RDMA_WRITE);
        end->await_success();
    }
    _exit(0);
}

GUEST_CASE(closed_while_awaited) {
    const Loopback ends(with_channel());
    const int channel = ends.near.channel->fd;
    std::uint64_t record = 0;
    REQUIRE(ibv_req_notify_cq(ends.near.cq, 0) == 0);
    const Later closer([&] {
        close(channel);
        ends.near.post(IBV_WR_RDMA_WRITE);
    });
    report("read", read(channel, &record, sizeof record));
    std::fflush(stdout);
    _exit(0);
}
