#include "test/provider/endpoint.h"

namespace hcasim::test {

Endpoint::Endpoint(Machine& machine, int adapter) : machine(machine), context(machine.open_device(adapter)) {}

ibv_qp* Endpoint::create_qp(ibv_qp_type type, ibv_qp_cap& capabilities, ibv_srq* srq, bool signal_all) const {
    ibv_qp_init_attr attributes{nullptr, cq, cq, srq, capabilities, type, signal_all ? 1 : 0};
    ibv_qp* qp = ibv_create_qp(pd, &attributes);
    capabilities = attributes.cap;
    return qp;
}

ibv_qp* Endpoint::create_qp(ibv_qp_type type, ibv_srq* srq) const {
    ibv_qp_cap capabilities{16, 16, 1, 1, 32};
    return create_qp(type, capabilities, srq);
}

int Endpoint::post(ibv_qp* qp, ibv_send_wr request) {
    ibv_send_wr* refused = nullptr;
    const int error = ibv_post_send(qp, &request, &refused);
    for (const ibv_send_wr* posted = &request; posted != refused; posted = posted->next) {
        machine.replay(context, DriverEvent::Kind::send_posted, qp->handle, 0, machine.rig.cluster.now());
    }
    blueflame_writes += machine.deliver_doorbells(context);
    return error;
}

int Endpoint::send(ibv_qp* qp, std::uint64_t id, std::uint32_t length) {
    ibv_sge source = entry(0, length);
    ibv_send_wr request{};
    request.wr_id = id;
    request.sg_list = &source;
    request.num_sge = 1;
    request.opcode = IBV_WR_SEND;
    request.send_flags = IBV_SEND_SIGNALED;
    return post(qp, request);
}

int Endpoint::receive(ibv_qp* qp, std::uint64_t id, Time delay) {
    ibv_sge target = entry(0, 256);
    ibv_recv_wr request{id, nullptr, &target, 1};
    ibv_recv_wr* refused = nullptr;
    const Time when = machine.rig.cluster.now() + delay;
    const int error = qp->srq != nullptr ? ibv_post_srq_recv(qp->srq, &request, &refused)
                                         : ibv_post_recv(qp, &request, &refused);
    if (error == 0 && qp->srq != nullptr) {
        machine.replay(context, DriverEvent::Kind::shared_receive_posted, qp->srq->handle, 0, when);
    } else if (error == 0) {
        machine.replay(context, DriverEvent::Kind::receive_posted, qp->handle, 0, when);
    }
    return error;
}

void Endpoint::arm() {
    ibv_req_notify_cq(cq, 0);
    machine.deliver_doorbells(context);
}

std::vector<ibv_wc> Endpoint::poll() {
    machine.rig.run_for(std::chrono::microseconds(100));
    std::vector<ibv_wc> completions(256);
    completions.resize(ibv_poll_cq(cq, static_cast<int>(completions.size()), completions.data()));
    machine.replay(context, DriverEvent::Kind::polled, cq->handle, completions.size(),
                   machine.rig.cluster.now());
    return completions;
}

std::vector<std::uint64_t> Endpoint::poll_ids() {
    std::vector<std::uint64_t> ids;
    for (const ibv_wc& completion : poll()) {
        ids.push_back(completion.wr_id);
    }
    return ids;
}

std::uint16_t lid_of(ibv_context* context) {
    ibv_port_attr port{};
    ibv_query_port(context, 1, &port);
    return port.lid;
}

int move_to(ibv_qp* qp, ibv_qp_state state) {
    ibv_qp_attr attributes{};
    attributes.qp_state = state;
    return ibv_modify_qp(qp, &attributes, IBV_QP_STATE);
}

void connect_to(ibv_qp* qp, const ibv_qp* peer) {
    ibv_qp_attr attributes{};
    attributes.port_num = attributes.ah_attr.port_num = 1;
    attributes.qkey = test_qkey;
    attributes.qp_access_flags = all_rights;
    attributes.ah_attr.dlid = lid_of(peer->context);
    attributes.path_mtu = IBV_MTU_1024;
    attributes.dest_qp_num = peer->qp_num;
    attributes.max_rd_atomic = attributes.max_dest_rd_atomic = 3;
    attributes.timeout = 10;
    attributes.retry_cnt = 1;
    const auto step = [&](ibv_qp_state state, int mask) {
        attributes.qp_state = state;
        ASSERT_EQ(ibv_modify_qp(qp, &attributes, IBV_QP_STATE | mask), 0);
    };
    const bool datagram = qp->qp_type == IBV_QPT_UD;
    const bool reliable = qp->qp_type == IBV_QPT_RC;
    step(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | (datagram ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS));
    step(IBV_QPS_RTR, (datagram ? 0 : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN) |
                          (reliable ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0));
    step(IBV_QPS_RTS,
         IBV_QP_SQ_PSN |
             (reliable ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC : 0));
}

INSTANTIATE_TEST_SUITE_P(Provider, EitherDriver, testing::Values(Driver::ours, Driver::stock));

}  // namespace hcasim::test
