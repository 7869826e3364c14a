#include "test/system/diagnoses/guest/side.h"

#include <arpa/inet.h>
#include <unistd.h>

namespace guest {
namespace {

// Endpoint's socket carries only barriers, so numbers take another.
std::int64_t pass_to_client(bool is_client, const Side& side, std::int64_t value) {
    sockaddr_in address{AF_INET, htons(18600), {}, {}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    const int own = socket(AF_INET, SOCK_STREAM, 0);
    const int yes = 1;
    REQUIRE(is_client || (setsockopt(own, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
                          bind(own, generic, sizeof address) == 0 && listen(own, 1) == 0));
    side.barrier();
    if (is_client) {
        REQUIRE(inet_pton(AF_INET, side.server_address.c_str(), &address.sin_addr) == 1);
        REQUIRE(connect(own, generic, sizeof address) == 0 &&
                read(own, &value, sizeof value) == sizeof value);
    } else {
        const int accepted = accept(own, nullptr, nullptr);
        REQUIRE(write(accepted, &value, sizeof value) == sizeof value);
        close(accepted);
    }
    close(own);
    return value;
}

}  // namespace

Side::Side(const std::string& server, const EndpointOptions& wanted)
    : Endpoint(wanted), server_address(server), is_client(!server.empty()) {
    meet(server);
}

void Side::reconnect(const Spoiler& on_client, const Spoiler& on_server) {
    ibv_qp_attr attributes{};
    ibv_qp_init_attr shape{};
    REQUIRE(ibv_query_qp(qp, &attributes, ~0 & ((IBV_QP_DEST_QPN << 1) - 1), &shape) == 0);
    if (const Spoiler& spoil = is_client ? on_client : on_server) {
        spoil(attributes);
    }
    REQUIRE(kit::move_to(qp, IBV_QPS_RESET) == 0 && kit::bring_up(qp, attributes, attributes.qp_state) == 0);
    barrier();
}

ibv_send_wr Side::request(ibv_wr_opcode opcode, std::uint32_t size) {
    piece = {reinterpret_cast<std::uint64_t>(buffer), size, mr->lkey};
    ibv_send_wr request{};
    request.wr_id = 77;
    request.sg_list = &piece;
    request.num_sge = 1;
    request.opcode = opcode;
    request.send_flags = IBV_SEND_SIGNALED;
    request.wr.rdma = {peer.buffer, peer.rkey};
    return request;
}

int Side::try_post(ibv_send_wr request) const {
    ibv_send_wr* refused = nullptr;
    return ibv_post_send(qp, &request, &refused);
}

void Side::run(const ibv_send_wr& request) const {
    barrier();
    if (is_client) {
        REQUIRE(try_post(request) == 0);
        report("status", await().status);
    }
    barrier();
}

std::int64_t Side::from_server(const std::function<std::int64_t()>& find) const {
    return pass_to_client(is_client, *this, is_client ? 0 : find());
}

ibv_send_wr Side::become_datagram(std::uint32_t size) {
    REQUIRE(ibv_destroy_qp(qp) == 0 &&
            (qp = kit::create_qp(pd, cq, IBV_QPT_UD, {16, 16, 1, 1, 0})) != nullptr);
    ibv_qp_attr attributes = kit::attributes_towards(peer.lid, 0);
    REQUIRE(kit::bring_up(qp, attributes) == 0);

    ibv_send_wr send = request(IBV_WR_SEND, size);
    REQUIRE(path = ibv_create_ah(pd, &attributes.ah_attr));
    send.wr.ud = {path, static_cast<std::uint32_t>(from_server([&] { return qp->qp_num; })), kit::qkey};
    return send;
}

Side::~Side() {
    REQUIRE(path == nullptr || ibv_destroy_ah(path) == 0);
}

std::int64_t Side::next_async_event() const {
    ibv_async_event event{};
    REQUIRE(ibv_get_async_event(context, &event) == 0);
    ibv_ack_async_event(&event);
    return event.event_type;
}

}  // namespace guest
