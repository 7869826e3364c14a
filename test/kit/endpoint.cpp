#include "test/kit/endpoint.h"

#include <arpa/inet.h>
#include <sys/mman.h>
#include <unistd.h>

namespace guest {
namespace {

int connect_over_tcp(const std::string& server) {
    sockaddr_in address{AF_INET, htons(18515), {}, {}};
    const int own = socket(AF_INET, SOCK_STREAM, 0);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (!server.empty()) {
        REQUIRE(inet_pton(AF_INET, server.c_str(), &address.sin_addr) == 1);
        REQUIRE(connect(own, generic, sizeof address) == 0);
        return own;
    }
    // Earlier connections to the port may still be open.
    const int reuses = 1;
    REQUIRE(setsockopt(own, SOL_SOCKET, SO_REUSEADDR, &reuses, sizeof reuses) == 0);
    REQUIRE(bind(own, generic, sizeof address) == 0 && listen(own, 1) == 0);
    const int accepted = accept(own, nullptr, nullptr);
    close(own);
    return accepted;
}

}  // namespace

Endpoint::Endpoint(const EndpointOptions& wanted) : options(wanted) {
    ibv_device** devices = ibv_get_device_list(nullptr);
    REQUIRE(devices != nullptr && devices[0] != nullptr);
    REQUIRE(context = ibv_open_device(devices[0]));
    ibv_free_device_list(devices);
    REQUIRE(pd = ibv_alloc_pd(context));
    REQUIRE(!options.has_channel || (channel = ibv_create_comp_channel(context)));
    REQUIRE(cq = ibv_create_cq(context, options.cq_entries, nullptr, channel, 0));
    buffer = static_cast<std::uint8_t*>(
        mmap(nullptr, buffer_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    REQUIRE(mr = ibv_reg_mr(pd, buffer, buffer_size, kit::all_access));

    qp = make_qp(256, 256);
}

ibv_qp* Endpoint::make_qp(std::uint32_t sends, std::uint32_t receives) const {
    ibv_qp* made =
        kit::create_qp(pd, cq, IBV_QPT_RC, {sends, receives, options.max_sge, 1, options.max_inline});
    REQUIRE(made != nullptr && kit::bring_up(made, kit::attributes_towards(0, 0), IBV_QPS_INIT) == 0);
    return made;
}

Endpoint::~Endpoint() {
    REQUIRE(ibv_destroy_qp(qp) == 0 && ibv_dereg_mr(mr) == 0 && ibv_destroy_cq(cq) == 0);
    REQUIRE(channel == nullptr || ibv_destroy_comp_channel(channel) == 0);
    REQUIRE(ibv_dealloc_pd(pd) == 0 && ibv_close_device(context) == 0);
    munmap(buffer, buffer_size);
    close(socket_);
}

Endpoint::Address Endpoint::address() const {
    ibv_port_attr port{};
    REQUIRE(ibv_query_port(context, 1, &port) == 0);
    return {port.lid, qp->qp_num, mr->rkey, reinterpret_cast<std::uint64_t>(buffer)};
}

void Endpoint::connect(const Address& remote) {
    peer = remote;
    ibv_qp_attr attributes = kit::attributes_towards(peer.lid, peer.qpn);
    attributes.rnr_retry = options.rnr_retries;
    REQUIRE(kit::bring_up(qp, attributes) == 0);
}

void Endpoint::meet(const std::string& server) {
    socket_ = connect_over_tcp(server);
    connect(exchange(address()));
    barrier();
}

Endpoint::Address Endpoint::exchange(Address own) const {
    REQUIRE(write(socket_, &own, sizeof own) == sizeof own);
    Address other;
    REQUIRE(read(socket_, &other, sizeof other) == sizeof other);
    return other;
}

void Endpoint::barrier() const {
    char token = 0;
    REQUIRE(write(socket_, &token, 1) == 1 && read(socket_, &token, 1) == 1);
}

void Endpoint::post_receive(std::size_t offset, std::uint32_t size) const {
    ibv_sge piece{reinterpret_cast<std::uint64_t>(buffer + offset), size, mr->lkey};
    ibv_recv_wr request{0, nullptr, &piece, 1};
    ibv_recv_wr* refused = nullptr;
    REQUIRE(ibv_post_recv(qp, &request, &refused) == 0);
}

void Endpoint::post(ibv_wr_opcode opcode, std::size_t offset, std::uint32_t size, unsigned flags) const {
    ibv_sge piece{reinterpret_cast<std::uint64_t>(buffer + offset), size, mr->lkey};
    ibv_send_wr request{};
    request.sg_list = &piece;
    request.num_sge = 1;
    request.opcode = opcode;
    request.send_flags = flags | IBV_SEND_SIGNALED;
    request.wr.rdma = {peer.buffer + offset, peer.rkey};
    post_on(qp, request);
}

ibv_wc Endpoint::await() const {
    ibv_wc completion{};
    int found = 0;
    while ((found = ibv_poll_cq(cq, 1, &completion)) == 0) {
    }
    REQUIRE(found == 1);
    return completion;
}

void Endpoint::await_success() const {
    REQUIRE(await().status == IBV_WC_SUCCESS);
}

ibv_send_wr aimed_at(const Endpoint::Address& peer, ibv_wr_opcode opcode) {
    ibv_send_wr request{};
    request.opcode = opcode;
    if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        request.wr.atomic = {peer.buffer, 1, 2, peer.rkey};
    } else {
        request.wr.rdma = {peer.buffer, peer.rkey};
    }
    return request;
}

bool takes_receive(ibv_wr_opcode opcode) {
    return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_SEND_WITH_INV ||
           opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

void post_on(ibv_qp* qp, ibv_send_wr& request) {
    ibv_send_wr* refused = nullptr;
    REQUIRE(ibv_post_send(qp, &request, &refused) == 0);
}

}  // namespace guest
