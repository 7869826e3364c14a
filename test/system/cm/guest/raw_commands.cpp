// The commands that librdmacm uses only with old kernels, or while it does not know what the kernel has.
#include <arpa/inet.h>
#include <fcntl.h>
#include <rdma/rdma_user_cm.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "test/kit/guest.h"

namespace {

// Returns the errno.
template <typename Request>
int send_command(int channel, std::uint32_t code, const Request& request, std::uint16_t room = 0) {
    const struct {
        rdma_ucm_cmd_hdr header;
        Request request;
    } command{{code, sizeof request, room}, request};
    return write(channel, &command, sizeof command) < 0 ? errno : 0;
}

template <typename Response, typename Request>
Response ask(int channel, std::uint32_t code, Request request) {
    Response response{};
    request.response = reinterpret_cast<std::uintptr_t>(&response);
    REQUIRE(send_command(channel, code, request, sizeof response) == 0);
    return response;
}

std::uint32_t next_event(int channel) {
    return ask<rdma_ucm_event_resp>(channel, RDMA_USER_CM_CMD_GET_EVENT, rdma_ucm_get_event{}).event;
}

sockaddr_in6 short_address(const char* host, std::uint16_t port) {
    const sockaddr_in address{AF_INET, htons(port), {inet_addr(host)}, {}};
    sockaddr_in6 storage{};
    std::memcpy(&storage, &address, sizeof address);
    return storage;
}

}  // namespace

GUEST_CASE(raw_commands) {
    const int channel = open("/dev/infiniband/rdma_cm", O_RDWR);
    const std::uint32_t id = ask<rdma_ucm_create_id_resp>(channel, RDMA_USER_CM_CMD_CREATE_ID,
                                                          rdma_ucm_create_id{1, 0, RDMA_PS_UDP, 0, {}})
                                 .id;
    REQUIRE(send_command(channel, RDMA_USER_CM_CMD_BIND_IP,
                         rdma_ucm_bind_ip{0, short_address("0.0.0.0", 7000), id}) == 0);
    REQUIRE(send_command(channel, RDMA_USER_CM_CMD_RESOLVE_IP,
                         rdma_ucm_resolve_ip{{}, short_address("127.0.0.1", 7001), id, 100}) == 0);
    guest::report("resolved", next_event(channel));
    ask<rdma_ucm_create_id_resp>(channel, RDMA_USER_CM_CMD_JOIN_IP_MCAST,
                                 rdma_ucm_join_ip_mcast{0, 2, short_address("239.1.2.3", 0), id});
    guest::report("joined", next_event(channel));
    REQUIRE(send_command(channel, RDMA_USER_CM_CMD_RESOLVE_ROUTE, rdma_ucm_resolve_route{id, 100}) == 0);
    guest::report("routed", next_event(channel));
    const auto route =
        ask<rdma_ucm_query_route_resp>(channel, RDMA_USER_CM_CMD_QUERY_ROUTE, rdma_ucm_query{0, id, 0});
    REQUIRE(route.num_paths == 1 && route.node_guid != 0 && route.ib_route[0].dlid == route.ib_route[0].slid);
    REQUIRE(ntohs(route.src_addr.sin6_port) == 7000 && ntohs(route.dst_addr.sin6_port) == 7001);

    guest::report("unknown_command", send_command(channel, RDMA_USER_CM_CMD_JOIN_MCAST + 1, id));
    guest::report("get_option", send_command(channel, RDMA_USER_CM_CMD_GET_OPTION, id));
    guest::report("unknown_query", send_command(channel, RDMA_USER_CM_CMD_QUERY, rdma_ucm_query{0, id, 3}));
    guest::report("no_room", send_command(channel, RDMA_USER_CM_CMD_QUERY, rdma_ucm_query{0, id, 0}));
    guest::report("no_such_id", send_command(channel, RDMA_USER_CM_CMD_DISCONNECT, id + 100));
    guest::report("other_channel",
                  send_command(open("/dev/infiniband/rdma_cm", O_RDWR), RDMA_USER_CM_CMD_DISCONNECT, id));
}
