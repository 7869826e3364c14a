// A QP's states, and the transitions between them.
#include <unistd.h>
#include <set>

#include "test/system/verbs/wire.h"

namespace hcasim::test {
namespace {

using States = Wire;

void put_into(ibv_qp* qp, const ibv_qp_attr& attributes, ibv_qp_state state) {
    EXPECT_EQ(kit::bring_up(qp, attributes, state), 0);
    if (state == IBV_QPS_SQE) {
        Request(IBV_WR_SEND_WITH_INV, {}).post(qp);
        completion_on(qp->send_cq);
    } else if (state > IBV_QPS_RTS) {
        EXPECT_EQ(kit::move_to(qp, state), 0);
    }
}

TEST_F(States, ExactlyTheTransitionsOfTheSpecificationSucceed) {
    constexpr std::array states{IBV_QPS_RESET, IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS,
                                IBV_QPS_SQD,   IBV_QPS_SQE,  IBV_QPS_ERR};
    const std::set<std::pair<int, int>> without_attributes{
        {IBV_QPS_INIT, IBV_QPS_INIT}, {IBV_QPS_RTS, IBV_QPS_RTS}, {IBV_QPS_RTS, IBV_QPS_SQD},
        {IBV_QPS_SQD, IBV_QPS_SQD},   {IBV_QPS_SQD, IBV_QPS_RTS}, {IBV_QPS_SQE, IBV_QPS_RTS}};
    for (const ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UC}) {
        qp = near.make_qp(type);
        for (const ibv_qp_state from : states) {
            for (const ibv_qp_state to : states) {
                if (from == IBV_QPS_SQE && type == IBV_QPT_RC) {
                    continue;
                }
                ibv_qp_attr attributes = attributes_towards(far, 1);
                ASSERT_EQ(kit::move_to(qp.get(), IBV_QPS_RESET), 0);
                put_into(qp.get(), attributes, from);
                const bool goes_up = to == from + 1 && to <= IBV_QPS_RTS;
                const bool valid = goes_up || to == IBV_QPS_RESET ||
                                   (to == IBV_QPS_ERR && from != IBV_QPS_RESET) ||
                                   without_attributes.count({from, to}) != 0;
                attributes.qp_state = to;
                EXPECT_EQ(ibv_modify_qp(qp.get(), &attributes,
                                        goes_up ? kit::required_mask(type, to) : IBV_QP_STATE),
                          valid ? 0 : EINVAL)
                    << from << " to " << to;
                EXPECT_EQ(state_of(qp.get()), valid ? to : from);
            }
        }
    }
}

TEST_F(States, EveryRequiredAttributeIsRequired) {
    for (const ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD, IBV_QPT_XRC_SEND}) {
        qp = near.make_qp(type);
        ibv_qp_attr attributes = attributes_towards(far, 1);
        for (const ibv_qp_state state : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
            attributes.qp_state = state;
            const int mask = kit::required_mask(type, state);
            for (int flag = IBV_QP_CUR_STATE; flag <= mask; flag *= 2) {
                if ((mask & flag) != 0) {
                    EXPECT_EQ(ibv_modify_qp(qp.get(), &attributes, mask & ~flag), EINVAL) << flag;
                }
            }
            EXPECT_EQ(ibv_modify_qp(qp.get(), &attributes, mask | IBV_QP_CAP), EINVAL);
            ASSERT_EQ(ibv_modify_qp(qp.get(), &attributes, mask), 0);
        }
    }
}

TEST_F(States, ValuesOutOfRangeAreRefused) {
    using Spoil = void (*)(ibv_qp_attr&);
    const std::vector<std::pair<ibv_qp_state, Spoil>> cases{
        {IBV_QPS_INIT, [](ibv_qp_attr& wrong) { wrong.port_num = 2; }},
        {IBV_QPS_INIT, [](ibv_qp_attr& wrong) { wrong.pkey_index = 128; }},
        {IBV_QPS_RTR, [](ibv_qp_attr& wrong) { wrong.ah_attr.port_num = 0; }},
        {IBV_QPS_RTR, [](ibv_qp_attr& wrong) { wrong.max_dest_rd_atomic = 17; }},
        {IBV_QPS_RTS, [](ibv_qp_attr& wrong) { wrong.max_rd_atomic = 129; }}};
    for (const auto& [state, spoil] : cases) {
        qp = near.make_qp();
        ibv_qp_attr attributes = attributes_towards(far, 1);
        EXPECT_EQ(kit::bring_up(qp.get(), attributes, static_cast<ibv_qp_state>(state - 1)), 0);
        spoil(attributes);
        attributes.qp_state = state;
        EXPECT_EQ(ibv_modify_qp(qp.get(), &attributes, kit::required_mask(IBV_QPT_RC, state)), EINVAL);
    }
}

TEST_F(States, QueryShowsRoundedDepthsAndCurrentPsns) {
    connect(IBV_QPT_RC, [](ibv_qp_attr& attributes) { attributes.max_rd_atomic = 3; });
    run(Request(IBV_WR_RDMA_WRITE, near.range(0, 5 * 1024)).at(far));
    EXPECT_EQ(attributes_of(qp.get()).max_rd_atomic, 4);
    EXPECT_EQ(attributes_of(qp.get()).sq_psn, 3);
    EXPECT_EQ(attributes_of(peer.get()).rq_psn, 3);
}

TEST_F(States, FirstRequestInRtrEstablishesCommunication) {
    make_qps();
    EXPECT_EQ(kit::bring_up(qp.get(), attributes_towards(far, peer->qp_num)), 0);
    EXPECT_EQ(kit::bring_up(peer.get(), attributes_towards(near, qp->qp_num), IBV_QPS_RTR), 0);
    for (const int expected : {static_cast<int>(IBV_EVENT_COMM_EST), -1}) {
        EXPECT_TRUE(succeeded(run(Request(IBV_WR_RDMA_WRITE, near.range()).at(far)), IBV_WC_RDMA_WRITE));
        EXPECT_EQ(far.event_type(), expected);
    }
}

TEST_F(States, DrainingFinishesWhatHasStartedAndHoldsTheRest) {
    connect(IBV_QPT_RC, [](ibv_qp_attr& attributes) { attributes.rnr_retry = 7; });
    Request(IBV_WR_SEND, near.range(), 1).post(qp.get());
    usleep(100);
    ibv_qp_attr attributes{};
    attributes.qp_state = IBV_QPS_SQD;
    attributes.en_sqd_async_notify = 1;
    ASSERT_EQ(ibv_modify_qp(qp.get(), &attributes, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY), 0);
    Request(IBV_WR_RDMA_WRITE, near.range(), 2).at(far).post(qp.get());
    EXPECT_TRUE(near.stays_quiet());
    EXPECT_EQ(attributes_of(qp.get()).sq_draining, 1);

    receive(peer.get(), far.range());
    EXPECT_TRUE(succeeded(near.completion(), IBV_WC_SEND, 1));
    EXPECT_EQ(near.event_type(), IBV_EVENT_SQ_DRAINED);
    EXPECT_EQ(attributes_of(qp.get()).sq_draining, 0);
    EXPECT_TRUE(near.stays_quiet());
    ASSERT_EQ(kit::move_to(qp.get(), IBV_QPS_RTS), 0);
    EXPECT_TRUE(succeeded(near.completion(), IBV_WC_RDMA_WRITE, 2));
}

TEST_F(States, ResetForgetsRequestsAndCompletionsAndAllowsANewLife) {
    connect();
    receive(qp.get(), near.range(), 1);
    Request(IBV_WR_RDMA_WRITE, near.range(), 2).at(0, 0).post(qp.get());
    EXPECT_EQ(far.event_type(), IBV_EVENT_QP_ACCESS_ERR);
    usleep(100);
    ASSERT_EQ(kit::move_to(qp.get(), IBV_QPS_RESET), 0);
    ASSERT_EQ(kit::move_to(peer.get(), IBV_QPS_RESET), 0);
    EXPECT_TRUE(near.stays_quiet());

    connect();
    receive(qp.get(), near.range(), 3);
    Request(IBV_WR_SEND, far.range()).post(peer.get());
    EXPECT_TRUE(succeeded(near.completion(), IBV_WC_RECV, 3));
    EXPECT_TRUE(succeeded(run(Request(IBV_WR_RDMA_READ, near.range(), 4).at(far)), IBV_WC_RDMA_READ, 4));
}

}  // namespace
}  // namespace hcasim::test
