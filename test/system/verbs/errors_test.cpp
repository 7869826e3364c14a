// Each way in which a request fails: both ends' completions, events and states, and the flush.
#include <unistd.h>

#include "test/system/verbs/wire.h"

namespace hcasim::test {
namespace {

class Errors : public Wire {
protected:
    // The failure puts the QP into the error state, and flushes the rest of both queues, signalled or not.
    void expect_failure(Request request, ibv_wc_status status) {
        receive(qp.get(), near.range(), 3);
        request.wr_id = 1;
        request.unsignalled().post(qp.get());
        Request(IBV_WR_RDMA_WRITE, near.range(), 2).at(far, 1024).unsignalled().post(qp.get());
        const std::vector<std::uint8_t> untouched = far.bytes(1024);
        EXPECT_TRUE(ended(near.completion(), status, 1));
        const ibv_wc first = near.completion();
        const ibv_wc second = near.completion();
        EXPECT_TRUE(ended(first.wr_id == 2 ? first : second, IBV_WC_WR_FLUSH_ERR, 2));
        EXPECT_TRUE(ended(first.wr_id == 2 ? second : first, IBV_WC_WR_FLUSH_ERR, 3));
        EXPECT_EQ(state_of(qp.get()), IBV_QPS_ERR);
        EXPECT_TRUE(near.stays_quiet());
        EXPECT_EQ(far.bytes(1024), untouched);
    }

    void expect_unaware_peer() {
        EXPECT_TRUE(far.stays_quiet());
        EXPECT_EQ(state_of(peer.get()), IBV_QPS_RTS);
    }

    void expect_event_at_peer(ibv_event_type type) {
        const ibv_async_event event = far.event().value_or(ibv_async_event{});
        EXPECT_EQ(event.event_type, type);
        EXPECT_EQ(event.element.qp, peer.get());
        EXPECT_EQ(state_of(peer.get()), IBV_QPS_ERR);
        EXPECT_TRUE(far.stays_quiet());
    }

    // The receive had id 7. The failure has a completion, and so no event.
    void expect_completion_at_peer(ibv_wc_status status) {
        EXPECT_TRUE(ended(far.completion(), status, 7));
        EXPECT_EQ(state_of(peer.get()), IBV_QPS_ERR);
        EXPECT_TRUE(far.stays_quiet());
    }

    Request write() const { return Request(IBV_WR_RDMA_WRITE, near.range()).at(far); }
};

TEST_F(Errors, StaleLocalKey) {
    connect();
    Request request = write();
    request.range.lkey = near.make_mr(full_access)->lkey;
    expect_failure(request, IBV_WC_LOC_PROT_ERR);
    expect_unaware_peer();
}

TEST_F(Errors, LocalKeyOfAnotherDomain) {
    connect();
    const auto pd = own(ibv_alloc_pd(near.context.get()));
    const auto mr = near.make_mr(full_access, pd.get());
    Request request = write();
    request.range.lkey = mr->lkey;
    expect_failure(request, IBV_WC_LOC_PROT_ERR);
    expect_unaware_peer();
}

TEST_F(Errors, LocalRangeOneByteOutside) {
    connect();
    expect_failure(Request(IBV_WR_RDMA_WRITE, near.range(Host::buffer_size - 63)).at(far),
                   IBV_WC_LOC_PROT_ERR);
    expect_unaware_peer();
}

TEST_F(Errors, ReadIntoRegionWithoutLocalWrite) {
    connect();
    const auto mr = near.make_mr(0);
    const auto before = near.bytes();
    EXPECT_TRUE(
        ended(run(Request(IBV_WR_RDMA_READ, {near.address(), 64, mr->lkey}).at(far)), IBV_WC_LOC_PROT_ERR));
    EXPECT_EQ(near.bytes(), before);
    expect_unaware_peer();
}

TEST_F(Errors, MessageOverAGibibyte) {
    connect();
    expect_failure(Request(IBV_WR_RDMA_WRITE, near.range(0, (1U << 30) + 1)).at(far), IBV_WC_LOC_LEN_ERR);
    expect_unaware_peer();
}

TEST_F(Errors, NoReceivePosted) {
    connect(IBV_QPT_RC, [](ibv_qp_attr& attributes) { attributes.min_rnr_timer = 14; });  // 1.28 ms
    const Clock::time_point start = Clock::now();
    EXPECT_TRUE(ended(run(Request(IBV_WR_SEND, near.range())), IBV_WC_RNR_RETRY_EXC_ERR));
    EXPECT_GT(Clock::now() - start, 2 * 1280us);
    EXPECT_LT(Clock::now() - start, 3 * 1280us);
    expect_unaware_peer();
}

TEST_F(Errors, NoReceivePostedFlushesTheRest) {
    connect();
    expect_failure(Request(IBV_WR_SEND, near.range()), IBV_WC_RNR_RETRY_EXC_ERR);
}

TEST_F(Errors, SevenRnrRetriesAreUnlimited) {
    connect(IBV_QPT_RC, [](ibv_qp_attr& attributes) { attributes.rnr_retry = 7; });
    Request(IBV_WR_SEND, near.range()).post(qp.get());
    EXPECT_TRUE(near.stays_quiet());
    receive(peer.get(), far.range());
    EXPECT_TRUE(succeeded(near.completion(), IBV_WC_SEND));
    EXPECT_EQ(far.bytes(), near.bytes());
}

TEST_F(Errors, NoSuchLid) {
    connect(IBV_QPT_RC, [](ibv_qp_attr& attributes) { attributes.ah_attr.dlid = 999; });
    const Clock::time_point start = Clock::now();
    expect_failure(write(), IBV_WC_RETRY_EXC_ERR);
    EXPECT_GT(Clock::now() - start, 3 * (4096ns * (1 << 14)));
    expect_unaware_peer();
}

TEST_F(Errors, NoSuchGid) {
    connect(IBV_QPT_RC, [](ibv_qp_attr& attributes) { attributes.ah_attr.is_global = 1; });
    expect_failure(write(), IBV_WC_RETRY_EXC_ERR);
    expect_unaware_peer();
}

TEST_F(Errors, NoSuchQpn) {
    connect(IBV_QPT_RC, [](ibv_qp_attr& attributes) { attributes.dest_qp_num = 0x54321; });
    expect_failure(write(), IBV_WC_RETRY_EXC_ERR);
    expect_unaware_peer();
}

TEST_F(Errors, PsnsThatDisagree) {
    connect(IBV_QPT_RC, [](ibv_qp_attr& attributes) { attributes.sq_psn = 100; });
    expect_failure(write(), IBV_WC_RETRY_EXC_ERR);
    expect_unaware_peer();
}

TEST_F(Errors, PeerStillInInit) {
    make_qps();
    EXPECT_EQ(kit::bring_up(qp.get(), attributes_towards(far, peer->qp_num)), 0);
    EXPECT_EQ(kit::bring_up(peer.get(), attributes_towards(near, qp->qp_num), IBV_QPS_INIT), 0);
    expect_failure(write(), IBV_WC_RETRY_EXC_ERR);
    EXPECT_TRUE(far.stays_quiet());
}

TEST_F(Errors, TimeoutZeroWaitsForEver) {
    connect(IBV_QPT_RC, [](ibv_qp_attr& attributes) { attributes.timeout = 0; });
    peer.reset();
    write().post(qp.get());
    sleep(3600);
    EXPECT_TRUE(near.stays_quiet());
}

TEST_F(Errors, ReceiveTooSmall) {
    connect();
    receive(peer.get(), far.range(0, 63), 7);
    expect_failure(Request(IBV_WR_SEND, near.range()), IBV_WC_REM_INV_REQ_ERR);
    expect_completion_at_peer(IBV_WC_LOC_LEN_ERR);
}

TEST_F(Errors, BadKeyInReceive) {
    connect();
    receive(peer.get(), {far.address(), 64, far.mr->lkey + 1}, 7);
    expect_failure(Request(IBV_WR_SEND, near.range()), IBV_WC_REM_OP_ERR);
    expect_completion_at_peer(IBV_WC_LOC_PROT_ERR);
}

TEST_F(Errors, MisalignedAtomic) {
    connect();
    expect_failure(Request(IBV_WR_ATOMIC_FETCH_AND_ADD, near.range(0, 8)).at(far, 4), IBV_WC_REM_INV_REQ_ERR);
    expect_event_at_peer(IBV_EVENT_QP_REQ_ERR);
}

TEST_F(Errors, MoreReadsThanTheResponderAllows) {
    connect(IBV_QPT_RC, [](ibv_qp_attr& attributes) { attributes.max_dest_rd_atomic = 1; });
    Request(IBV_WR_RDMA_READ, near.range(0, Host::buffer_size)).at(far).unsignalled().post(qp.get());
    Request(IBV_WR_RDMA_READ, near.range()).at(far).post(qp.get());
    EXPECT_TRUE(ended(near.completion(), IBV_WC_REM_INV_REQ_ERR));
    expect_event_at_peer(IBV_EVENT_QP_REQ_ERR);
}

TEST_F(Errors, ReadWhereTheResponderAllowsNone) {
    connect(IBV_QPT_RC, [](ibv_qp_attr& attributes) { attributes.max_dest_rd_atomic = 0; });
    expect_failure(Request(IBV_WR_RDMA_READ, near.range()).at(far), IBV_WC_REM_INV_REQ_ERR);
    expect_event_at_peer(IBV_EVENT_QP_REQ_ERR);
}

TEST_F(Errors, BadRemoteKey) {
    connect();
    expect_failure(write().at(far.address(), far.mr->rkey + 1), IBV_WC_REM_ACCESS_ERR);
    expect_event_at_peer(IBV_EVENT_QP_ACCESS_ERR);
}

TEST_F(Errors, RemoteRangeOneByteOutside) {
    connect();
    const auto before = far.buffer;
    expect_failure(write().at(far, Host::buffer_size - 63), IBV_WC_REM_ACCESS_ERR);
    expect_event_at_peer(IBV_EVENT_QP_ACCESS_ERR);
    EXPECT_TRUE(far.buffer == before);
}

TEST_F(Errors, EachRemoteRightOfRegionAndQp) {
    for (const auto& [opcode, right] : {std::pair{IBV_WR_RDMA_WRITE, IBV_ACCESS_REMOTE_WRITE},
                                        {IBV_WR_RDMA_READ, IBV_ACCESS_REMOTE_READ},
                                        {IBV_WR_ATOMIC_CMP_AND_SWP, IBV_ACCESS_REMOTE_ATOMIC}}) {
        for (const bool region_lacks_it : {true, false}) {
            SCOPED_TRACE(testing::Message() << "opcode " << opcode << ", region " << region_lacks_it);
            connect();
            const auto mr = far.make_mr(region_lacks_it ? full_access & ~right : full_access);
            ibv_qp_attr attributes{};
            attributes.qp_access_flags = region_lacks_it ? kit::remote_access : kit::remote_access & ~right;
            ASSERT_EQ(ibv_modify_qp(peer.get(), &attributes, IBV_QP_ACCESS_FLAGS), 0);
            expect_failure(Request(opcode, near.range(0, 8)).at(far.address(), mr->rkey),
                           region_lacks_it ? IBV_WC_REM_ACCESS_ERR : IBV_WC_REM_INV_REQ_ERR);
            expect_event_at_peer(region_lacks_it ? IBV_EVENT_QP_ACCESS_ERR : IBV_EVENT_QP_REQ_ERR);
            qp.reset();
            peer.reset();
        }
    }
}

TEST_F(Errors, BadRemoteKeyWithImmediateFailsTheReceive) {
    connect();
    receive(peer.get(), far.range(), 7);
    expect_failure(Request(IBV_WR_RDMA_WRITE_WITH_IMM, near.range()).at(far.address(), 0),
                   IBV_WC_REM_ACCESS_ERR);
    expect_completion_at_peer(IBV_WC_LOC_ACCESS_ERR);
}

TEST_F(Errors, EmptyWriteNeedsNoKey) {
    connect();
    EXPECT_TRUE(succeeded(run(Request(IBV_WR_RDMA_WRITE, {}).at(0, 0)), IBV_WC_RDMA_WRITE));
    expect_unaware_peer();
}

TEST_F(Errors, RequestsPostedAfterwardsAreFlushedToo) {
    connect();
    ASSERT_EQ(kit::move_to(qp.get(), IBV_QPS_ERR), 0);
    EXPECT_TRUE(near.stays_quiet());
    for (std::uint64_t id = 0; id < 100; ++id) {
        receive(qp.get(), near.range(), id);
        ASSERT_TRUE(ended(near.completion(), IBV_WC_WR_FLUSH_ERR, id));
        ASSERT_TRUE(
            ended(run(Request(IBV_WR_SEND, near.range(), id).unsignalled()), IBV_WC_WR_FLUSH_ERR, id));
    }
}

// Some of the receives are posted just before the failure, some while the adapter flushes, some after.
TEST_F(Errors, NoReceiveEscapesTheFlush) {
    ibv_qp_init_attr_ex shape = far.qp_shape();
    shape.cap.max_recv_wr = 250;
    peer = far.make_qp(shape);
    connect();
    write().at(0, 0).post(qp.get());
    for (std::uint64_t id = 0; id < 250; ++id) {
        receive(peer.get(), far.range(), id);
    }
    for (std::uint64_t id = 0; id < 250; ++id) {
        ASSERT_TRUE(ended(far.completion(), IBV_WC_WR_FLUSH_ERR, id));
    }
}

TEST_F(Errors, OpcodeThatTheTransportLacks) {
    connect(IBV_QPT_UC);
    EXPECT_TRUE(ended(run(Request(IBV_WR_RDMA_READ, near.range()).at(far)), IBV_WC_LOC_QP_OP_ERR));
    EXPECT_EQ(state_of(qp.get()), IBV_QPS_SQE);
    expect_unaware_peer();
}

TEST_F(Errors, UnreliableConnectionDropsInSilence) {
    connect(IBV_QPT_UC);
    EXPECT_TRUE(succeeded(run(Request(IBV_WR_SEND, near.range())), IBV_WC_SEND));
    EXPECT_TRUE(succeeded(run(write().at(0, 0)), IBV_WC_RDMA_WRITE));
    expect_unaware_peer();
    receive(peer.get(), far.range());
    EXPECT_TRUE(succeeded(run(Request(IBV_WR_SEND, near.range())), IBV_WC_SEND));
    EXPECT_TRUE(succeeded(far.completion(), IBV_WC_RECV));
}

}  // namespace
}  // namespace hcasim::test
