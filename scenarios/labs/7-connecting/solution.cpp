#include <rdma/rdma_cma.h>

#include <sstream>

#include "exercise.h"

namespace {

ibv_qp_init_attr wanted_qp(ibv_cq* cq) {
    ibv_qp_init_attr wanted{};
    wanted.send_cq = wanted.recv_cq = cq;
    wanted.cap = {4, 4, 1, 1, 0};
    wanted.qp_type = IBV_QPT_RC;
    return wanted;
}

bool move(ibv_qp* qp, ibv_qp_attr attributes, ibv_qp_state state, int mask) {
    attributes.qp_state = state;
    return ibv_modify_qp(qp, &attributes, IBV_QP_STATE | mask) == 0;
}

// With no CQs given, librdmacm makes them, and a PD too.
rdma_cm_id* make_endpoint(const char* server, std::uint16_t port) {
    rdma_addrinfo hints{};
    hints.ai_flags = server == nullptr ? RAI_PASSIVE : 0;
    hints.ai_port_space = RDMA_PS_TCP;
    rdma_addrinfo* address = nullptr;
    if (rdma_getaddrinfo(server, std::to_string(port).c_str(), &hints, &address) != 0) {
        return nullptr;
    }
    ibv_qp_init_attr wanted = wanted_qp(nullptr);
    rdma_cm_id* id = nullptr;
    const int failure = rdma_create_ep(&id, address, nullptr, &wanted);
    rdma_freeaddrinfo(address);
    return failure == 0 ? id : nullptr;
}

rdma_conn_param terms() {
    rdma_conn_param terms{};
    terms.responder_resources = terms.initiator_depth = 1;
    terms.retry_count = terms.rnr_retry_count = 7;
    return terms;
}

}  // namespace

ibv_qp* connect_by_hand(const std::function<std::string(const std::string&)>& swap) {
    constexpr std::uint8_t port_number = 1;
    ibv_device** devices = ibv_get_device_list(nullptr);
    ibv_context* context =
        devices != nullptr && devices[0] != nullptr ? ibv_open_device(devices[0]) : nullptr;
    ibv_port_attr port{};
    if (context == nullptr || ibv_query_port(context, port_number, &port) != 0) {
        return nullptr;
    }
    ibv_free_device_list(devices);
    ibv_pd* pd = ibv_alloc_pd(context);
    ibv_qp_init_attr wanted = wanted_qp(ibv_create_cq(context, 8, nullptr, nullptr, 0));
    ibv_qp* qp = pd != nullptr && wanted.send_cq != nullptr ? ibv_create_qp(pd, &wanted) : nullptr;
    if (qp == nullptr) {
        return nullptr;
    }

    ibv_qp_attr attributes{};
    attributes.sq_psn = qp->qp_num;  // any number will do, if the other end knows it
    std::istringstream(swap(std::to_string(port.lid) + ' ' + std::to_string(qp->qp_num) + ' ' +
                            std::to_string(attributes.sq_psn))) >>
        attributes.ah_attr.dlid >> attributes.dest_qp_num >> attributes.rq_psn;
    attributes.port_num = attributes.ah_attr.port_num = port_number;
    attributes.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
    attributes.path_mtu = port.active_mtu;
    attributes.max_rd_atomic = attributes.max_dest_rd_atomic = 1;
    attributes.min_rnr_timer = 12;
    attributes.timeout = 14;
    attributes.retry_cnt = attributes.rnr_retry = 7;
    const bool is_ready =
        move(qp, attributes, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS) &&
        move(qp, attributes, IBV_QPS_RTR,
             IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                 IBV_QP_MIN_RNR_TIMER) &&
        move(qp, attributes, IBV_QPS_RTS,
             IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
    return is_ready ? qp : nullptr;
}

ibv_qp* accept_with_cm(std::uint16_t port, const std::function<void()>& listening) {
    rdma_cm_id* listener = make_endpoint(nullptr, port);
    if (listener == nullptr || rdma_listen(listener, 1) != 0) {
        return nullptr;
    }
    listening();
    rdma_cm_id* id = nullptr;
    rdma_conn_param accepted = terms();
    return rdma_get_request(listener, &id) == 0 && rdma_accept(id, &accepted) == 0 ? id->qp : nullptr;
}

ibv_qp* connect_with_cm(const std::string& server, std::uint16_t port) {
    rdma_cm_id* id = make_endpoint(server.c_str(), port);
    rdma_conn_param offered = terms();
    return id != nullptr && rdma_connect(id, &offered) == 0 ? id->qp : nullptr;
}
