// SRQs.
#include "test/system/verbs/wire.h"

namespace hcasim::test {
namespace {

class SharedReceives : public Wire {
protected:
    SharedReceives() {
        srq = far.make_srq(7);
        peer = make_attached_qp();
        connect();
    }

    Owned<ibv_qp> make_attached_qp() const {
        ibv_qp_init_attr_ex shape = far.qp_shape();
        shape.srq = srq.get();
        return far.make_qp(shape);
    }

    void deliver(std::uint64_t id) {
        EXPECT_TRUE(succeeded(run(Request(IBV_WR_SEND, near.range())), IBV_WC_SEND));
        EXPECT_TRUE(succeeded(far.completion(), IBV_WC_RECV, id));
    }

    int set(ibv_srq_attr attributes, int mask) const { return ibv_modify_srq(srq.get(), &attributes, mask); }
};

TEST_F(SharedReceives, TwoQpsTakeTurnsManyTimesRound) {
    const auto second = near.make_qp();
    const auto second_peer = make_attached_qp();
    EXPECT_EQ(kit::bring_up(second.get(), attributes_towards(far, second_peer->qp_num)), 0);
    EXPECT_EQ(kit::bring_up(second_peer.get(), attributes_towards(near, second->qp_num)), 0);
    for (std::uint32_t id = 0; id < 40; ++id) {
        receive(srq.get(), far.range(id * 64), id);
        Request(IBV_WR_SEND, near.range(id)).post(id % 2 == 0 ? qp.get() : second.get());
        const ibv_wc arrival = far.completion();
        ASSERT_TRUE(succeeded(arrival, IBV_WC_RECV, id));
        EXPECT_EQ(arrival.qp_num, (id % 2 == 0 ? peer : second_peer)->qp_num);
        EXPECT_EQ(far.bytes(id * 64), near.bytes(id));
        near.completion();
    }
}

TEST_F(SharedReceives, LimitEventComesOnceWhenFewerAreLeft) {
    for (std::uint64_t id = 0; id < 5; ++id) {
        receive(srq.get(), far.range(), id);
    }
    ASSERT_EQ(set({0, 0, 3}, IBV_SRQ_LIMIT), 0);
    deliver(0);
    deliver(1);
    EXPECT_TRUE(far.stays_quiet());
    deliver(2);
    const ibv_async_event event = far.event().value_or(ibv_async_event{});
    EXPECT_EQ(event.event_type, IBV_EVENT_SRQ_LIMIT_REACHED);
    EXPECT_EQ(event.element.srq, srq.get());
    deliver(3);
    EXPECT_TRUE(far.stays_quiet());

    ibv_srq_attr attributes{0, 0, 9};
    ASSERT_EQ(ibv_query_srq(srq.get(), &attributes), 0);
    EXPECT_EQ(attributes.srq_limit, 0);
}

TEST_F(SharedReceives, FailedQpReportsItsLastWqeAndFlushesNothing) {
    receive(srq.get(), far.range(), 1);
    ASSERT_EQ(kit::move_to(peer.get(), IBV_QPS_ERR), 0);
    EXPECT_EQ(far.event_type(), IBV_EVENT_QP_LAST_WQE_REACHED);
    EXPECT_TRUE(far.stays_quiet());
    qp.reset();
    peer = make_attached_qp();
    connect();
    deliver(1);
}

TEST_F(SharedReceives, Refusals) {
    for (int posted = 0; posted < 7; ++posted) {
        receive(srq.get(), far.range());
    }
    EXPECT_EQ(try_receive(srq.get(), far.range()), is_mlx5() ? ENOMEM : -1);
    EXPECT_EQ(try_receive(peer.get(), far.range()), ENOMEM);
    EXPECT_EQ(set({100, 0, 0}, IBV_SRQ_MAX_WR), EINVAL);
    EXPECT_EQ(set({0, 0, is_mlx5() ? 1U << 15 : 8U}, IBV_SRQ_LIMIT), EINVAL);
    EXPECT_EQ(ibv_destroy_srq(srq.get()), EBUSY);
    std::uint32_t number = 0;
    EXPECT_EQ(ibv_get_srq_num(srq.get(), &number), is_mlx5() ? 0 : EOPNOTSUPP);
}

}  // namespace
}  // namespace hcasim::test
