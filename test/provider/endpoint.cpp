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

void connect_to(ibv_qp* qp, const ibv_qp* peer) {
    ibv_qp_attr attributes = kit::attributes_towards(lid_of(peer->context), peer->qp_num);
    attributes.path_mtu = IBV_MTU_1024;
    attributes.max_rd_atomic = attributes.max_dest_rd_atomic = 3;
    attributes.timeout = 10;
    attributes.retry_cnt = 1;
    attributes.min_rnr_timer = attributes.rnr_retry = 0;
    attributes.qp_access_flags = kit::all_access;
    ASSERT_EQ(kit::bring_up(qp, attributes), 0);
}

INSTANTIATE_TEST_SUITE_P(Provider, EitherDriver, testing::Values(Driver::ours, Driver::stock));

}  // namespace hcasim::test
