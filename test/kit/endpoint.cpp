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
    REQUIRE(mr = ibv_reg_mr(pd, buffer, buffer_size, all_access));

    qp = make_qp(256, 256);
}

ibv_qp* Endpoint::make_qp(std::uint32_t sends, std::uint32_t receives) const {
    ibv_qp_init_attr shape{};
    shape.send_cq = shape.recv_cq = cq;
    shape.cap = {sends, receives, options.max_sge, 1, options.max_inline};
    shape.qp_type = IBV_QPT_RC;
    ibv_qp* made = ibv_create_qp(pd, &shape);
    REQUIRE(made);
    ibv_qp_attr attributes{};
    attributes.qp_state = IBV_QPS_INIT;
    attributes.port_num = 1;
    attributes.qp_access_flags = all_access;
    REQUIRE(ibv_modify_qp(made, &attributes,
                          IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS) == 0);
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
    ibv_qp_attr attributes{};
    attributes.qp_state = IBV_QPS_RTR;
    attributes.path_mtu = IBV_MTU_2048;
    attributes.dest_qp_num = peer.qpn;
    attributes.max_dest_rd_atomic = attributes.max_rd_atomic = 16;
    attributes.min_rnr_timer = 1;
    attributes.ah_attr.dlid = peer.lid;
    attributes.ah_attr.port_num = 1;
    REQUIRE(ibv_modify_qp(qp, &attributes,
                          IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                              IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) == 0);
    attributes.qp_state = IBV_QPS_RTS;
    attributes.timeout = 14;
    attributes.retry_cnt = 7;
    attributes.rnr_retry = options.rnr_retries;
    REQUIRE(ibv_modify_qp(qp, &attributes,
                          IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                              IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC) == 0);
}

void Endpoint::meet(const std::string& server) {
    socket_ = connect_over_tcp(server);
    Address exchanged = address();
    REQUIRE(write(socket_, &exchanged, sizeof exchanged) == sizeof exchanged);
    REQUIRE(read(socket_, &exchanged, sizeof exchanged) == sizeof exchanged);
    connect(exchanged);
    barrier();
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
    ibv_send_wr* refused = nullptr;
    REQUIRE(ibv_post_send(qp, &request, &refused) == 0);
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

}  // namespace guest
