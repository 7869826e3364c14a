#include "test/system/verbs/wire.h"

#include <map>

namespace hcasim::test {

ibv_qp_attr attributes_towards(const Host& peer, std::uint32_t peer_qpn) {
    ibv_qp_attr attributes = kit::attributes_towards(peer.lid, peer_qpn);
    attributes.path_mtu = IBV_MTU_1024;
    attributes.rq_psn = attributes.sq_psn = 0xfffffe;  // so that most tests wrap it
    attributes.max_rd_atomic = attributes.max_dest_rd_atomic = 4;
    attributes.retry_cnt = attributes.rnr_retry = 2;
    return attributes;
}

ibv_qp_attr attributes_of(ibv_qp* qp) {
    ibv_qp_attr attributes{};
    ibv_qp_init_attr initial{};
    EXPECT_EQ(ibv_query_qp(qp, &attributes, IBV_QP_STATE, &initial), 0);
    return attributes;
}

ibv_qp_state state_of(ibv_qp* qp) {
    return attributes_of(qp).qp_state;
}

Request::Request(ibv_wr_opcode code, ibv_sge local, std::uint64_t id) : ibv_send_wr{}, range(local) {
    wr_id = id;
    opcode = code;
    num_sge = local.addr != 0 ? 1 : 0;
    send_flags = IBV_SEND_SIGNALED;
}

Request& Request::at(std::uint64_t address, std::uint32_t rkey) {
    if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        wr.atomic = {address, 1, 0, rkey};
    } else {
        wr.rdma = {address, rkey};
    }
    return *this;
}

Request& Request::to(ibv_ah* ah, std::uint32_t qpn, std::uint32_t qkey) {
    wr.ud = {ah, qpn, qkey};
    return *this;
}

Request& Request::unsignalled() {
    send_flags &= ~IBV_SEND_SIGNALED;
    return *this;
}

int Request::try_on(ibv_qp* qp) {
    sg_list = &range;
    ibv_send_wr* refused = nullptr;
    return ibv_post_send(qp, this, &refused);
}

int try_receive(ibv_qp* qp, ibv_sge range, std::uint64_t id) {
    ibv_recv_wr request{id, nullptr, &range, 1};
    ibv_recv_wr* refused = nullptr;
    return ibv_post_recv(qp, &request, &refused);
}

int try_receive(ibv_srq* srq, ibv_sge range, std::uint64_t id) {
    ibv_recv_wr request{id, nullptr, &range, 1};
    ibv_recv_wr* refused = nullptr;
    return ibv_post_srq_recv(srq, &request, &refused);
}

testing::AssertionResult ended(const ibv_wc& completion, ibv_wc_status status, std::uint64_t id) {
    static const std::map<ibv_wc_status, std::uint32_t> vendor_syndromes{
        {IBV_WC_LOC_LEN_ERR, 0xd7},     {IBV_WC_LOC_PROT_ERR, 0x32},     {IBV_WC_WR_FLUSH_ERR, 0xf9},
        {IBV_WC_REM_INV_REQ_ERR, 0x8a}, {IBV_WC_REM_ACCESS_ERR, 0x88},   {IBV_WC_REM_OP_ERR, 0x89},
        {IBV_WC_RETRY_EXC_ERR, 0x81},   {IBV_WC_RNR_RETRY_EXC_ERR, 0x87}};
    const auto known = vendor_syndromes.find(status);
    return testing::AssertionResult(
               completion.status == status && completion.wr_id == id &&
               (known == vendor_syndromes.end() || known->second == completion.vendor_err))
           << "request " << completion.wr_id << " ended with \"" << ibv_wc_status_str(completion.status)
           << "\", vendor syndrome " << completion.vendor_err;
}

testing::AssertionResult succeeded(const ibv_wc& completion, ibv_wc_opcode opcode, std::uint64_t id) {
    const testing::AssertionResult result = ended(completion, IBV_WC_SUCCESS, id);
    return result ? testing::AssertionResult(completion.opcode == opcode)
                        << "its opcode is " << completion.opcode
                  : result;
}

void Wire::make_qps(ibv_qp_type type) {
    qp = qp ? std::move(qp) : near.make_qp(type);
    peer = peer ? std::move(peer) : far.make_qp(type);
}

void Wire::connect(ibv_qp_type type, void (*adjust)(ibv_qp_attr&)) {
    make_qps(type);
    ibv_qp_attr there = attributes_towards(far, peer->qp_num);
    ibv_qp_attr back = attributes_towards(near, qp->qp_num);
    if (adjust != nullptr) {
        adjust(there);
        adjust(back);
    }
    EXPECT_EQ(kit::bring_up(qp.get(), there), 0);
    EXPECT_EQ(kit::bring_up(peer.get(), back), 0);
    ah = own(ibv_create_ah(near.pd.get(), &there.ah_attr));
}

ibv_wc Wire::run(Request request) {
    request.post(qp.get());
    return near.completion();
}

}  // namespace hcasim::test
