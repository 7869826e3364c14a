// XRC. The far host stands for two processes, each with a context, a PD, a CQ and an SRQ of its own.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "test/system/verbs/wire.h"

namespace hcasim::test {
namespace {

class Xrc : public Wire {
protected:
    Xrc() {
        ibv_qp_init_attr_ex shape{};
        shape.qp_type = IBV_QPT_XRC_RECV;
        shape.comp_mask = IBV_QP_INIT_ATTR_XRCD;
        shape.xrcd = domain.get();
        peer = far.make_qp(shape);
        connect(IBV_QPT_XRC_SEND);
    }
    ~Xrc() override {
        peer.reset();
        close(file);
    }

    static ibv_xrcd* open_domain(const Host& host, int descriptor, int flags) {
        ibv_xrcd_init_attr attributes{IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, descriptor, flags};
        return ibv_open_xrcd(host.context.get(), &attributes);
    }

    static Owned<ibv_srq> make_xrc_srq(const Host& host, ibv_xrcd* xrcd) {
        ibv_srq_init_attr_ex shape{};
        shape.attr = {7, 1, 0};
        shape.comp_mask =
            IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
        shape.srq_type = IBV_SRQT_XRC;
        shape.pd = host.pd.get();
        shape.xrcd = xrcd;
        shape.cq = host.cq.get();
        return own(ibv_create_srq_ex(host.context.get(), &shape));
    }

    static Request through(const Owned<ibv_srq>& target, Request request) {
        EXPECT_EQ(ibv_get_srq_num(target.get(), &request.qp_type.xrc.remote_srqn), 0);
        return request;
    }

    ibv_qp* open_target(ibv_xrcd* xrcd) const {
        ibv_qp_open_attr attributes{IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
                                    peer->qp_num, xrcd, nullptr, IBV_QPT_XRC_RECV};
        return ibv_open_qp(other.context.get(), &attributes);
    }

    Host other{1};
    int file = memfd_create("xrc domain", 0);
    Owned<ibv_xrcd> domain = own(open_domain(far, file, O_CREAT));
    Owned<ibv_xrcd> same_domain = own(open_domain(other, file, 0));
    Owned<ibv_srq> far_srq = make_xrc_srq(far, domain.get());
    Owned<ibv_srq> other_srq = make_xrc_srq(other, same_domain.get());
};

TEST_F(Xrc, OneConnectionFillsTheSrqsOfTwoContexts) {
    for (std::uint32_t id = 0; id < 20; ++id) {
        const Host& host = id % 2 == 0 ? far : other;
        const Owned<ibv_srq>& target = id % 2 == 0 ? far_srq : other_srq;
        receive(target.get(), host.range(0, 3000), id);
        EXPECT_TRUE(succeeded(run(through(target, Request(IBV_WR_SEND, near.range(id, 3000)))), IBV_WC_SEND));
        const ibv_wc arrival = host.completion();
        ASSERT_TRUE(succeeded(arrival, IBV_WC_RECV, id));
        EXPECT_EQ(arrival.qp_num, peer->qp_num);
        EXPECT_EQ(host.bytes(0, 3000), near.bytes(id, 3000));
    }
}

// The WRITE arrives while the READ is still being answered.
TEST_F(Xrc, RemoteKeysBelongToTheDomainOfTheNamedSrq) {
    through(far_srq, Request(IBV_WR_RDMA_READ, near.range(0, 32768), 1).at(far, 1)).post(qp.get());
    through(other_srq, Request(IBV_WR_RDMA_WRITE, near.range(40000), 2).at(other)).post(qp.get());
    EXPECT_TRUE(succeeded(near.completion(), IBV_WC_RDMA_READ, 1));
    EXPECT_TRUE(succeeded(near.completion(), IBV_WC_RDMA_WRITE, 2));
    EXPECT_TRUE(near.bytes(0, 32768) == far.bytes(1, 32768));
    EXPECT_EQ(other.bytes(), near.bytes(40000));

    EXPECT_TRUE(
        succeeded(run(through(far_srq, Request(IBV_WR_ATOMIC_FETCH_AND_ADD, near.range(0, 8)).at(far, 64))),
                  IBV_WC_FETCH_ADD));
    EXPECT_TRUE(ended(run(through(far_srq, Request(IBV_WR_RDMA_WRITE, near.range()).at(other))),
                      IBV_WC_REM_ACCESS_ERR));
}

TEST_F(Xrc, EmptySrqDrawsAnRnrNak) {
    receive(other_srq.get(), other.range());
    EXPECT_TRUE(ended(run(through(far_srq, Request(IBV_WR_SEND, near.range()))), IBV_WC_RNR_RETRY_EXC_ERR));
}

TEST_F(Xrc, SrqOfAnotherDomainFailsTheTargetForAllWhoHaveItOpen) {
    const auto opened = own(open_target(same_domain.get()));
    const auto foreign_domain = own(open_domain(far, -1, O_CREAT));
    const auto foreign = make_xrc_srq(far, foreign_domain.get());
    receive(foreign.get(), far.range());
    EXPECT_TRUE(ended(run(through(foreign, Request(IBV_WR_SEND, near.range()))), IBV_WC_REM_INV_REQ_ERR));
    EXPECT_EQ(far.event_type(), IBV_EVENT_QP_REQ_ERR);
    EXPECT_EQ(other.event_type(), IBV_EVENT_QP_REQ_ERR);
    EXPECT_EQ(state_of(opened.get()), IBV_QPS_ERR);
}

TEST_F(Xrc, TargetLastsUntilItsLastOpenerDestroysIt) {
    auto opened = own(open_target(same_domain.get()));
    peer.reset();
    const Request write = through(other_srq, Request(IBV_WR_RDMA_WRITE, near.range()).at(other));
    EXPECT_TRUE(succeeded(run(write), IBV_WC_RDMA_WRITE));
    opened.reset();
    EXPECT_TRUE(ended(run(write), IBV_WC_RETRY_EXC_ERR));
}

TEST_F(Xrc, DestroyingAnSrqTakesItsCompletionsAlong) {
    auto doomed = make_xrc_srq(far, domain.get());
    receive(doomed.get(), far.range(), 1);
    receive(far_srq.get(), far.range(), 2);
    run(through(doomed, Request(IBV_WR_SEND, near.range())));
    run(through(far_srq, Request(IBV_WR_SEND, near.range())));
    doomed.reset();
    EXPECT_TRUE(succeeded(far.completion(), IBV_WC_RECV, 2));
    EXPECT_TRUE(far.stays_quiet());
}

TEST_F(Xrc, Refusals) {
    EXPECT_EQ(refusal_of(open_domain(other, file, O_CREAT | O_EXCL)), EINVAL);
    EXPECT_EQ(refusal_of(open_domain(near, file, 0)), EAGAIN);  // another adapter has other domains
    EXPECT_EQ(refusal_of(open_domain(far, 999, O_CREAT)), EBADF);
    EXPECT_EQ(refusal_of(open_target(own(open_domain(other, -1, O_CREAT)).get())), EINVAL);
    EXPECT_EQ(ibv_close_xrcd(domain.get()), EBUSY);
    // libmlx5 gives an initiator a receive queue, which nothing reads.
    EXPECT_EQ(try_receive(qp.get(), near.range()), is_mlx5() ? 0 : ENOMEM);
}

}  // namespace
}  // namespace hcasim::test
