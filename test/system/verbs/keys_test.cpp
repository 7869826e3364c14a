// Memory windows, invalidation, and registering again. The near host owns the keys, and the far one uses
// them.
#include "test/system/verbs/wire.h"

namespace hcasim::test {
namespace {

class Keys : public Wire {
protected:
    Keys() { connect(); }

    ibv_mw_bind_info window_range(unsigned access = IBV_ACCESS_REMOTE_WRITE) const {
        return {near.mr.get(), near.address(128), 64, access};
    }

    ibv_wc bind_type_1(ibv_mw* window, const ibv_mw_bind_info& range) {
        ibv_mw_bind binding{0, IBV_SEND_SIGNALED, range};
        EXPECT_EQ(ibv_bind_mw(qp.get(), window, &binding), 0);
        return near.completion();
    }

    ibv_wc bind_type_2(ibv_mw* window, const ibv_mw_bind_info& range) {
        Request request(IBV_WR_BIND_MW, {});
        window->rkey = ibv_inc_rkey(window->rkey);
        request.bind_mw = {window, window->rkey, range};
        return run(request);
    }

    ibv_wc invalidate(std::uint32_t key) {
        Request request(IBV_WR_LOCAL_INV, {});
        request.invalidate_rkey = key;
        return run(request);
    }

    // On a connection of its own, since a refusal is the end of it.
    ibv_wc_status write_afresh(std::uint64_t address, std::uint32_t key) {
        const auto target = near.make_qp();
        const auto source = far.make_qp();
        EXPECT_EQ(kit::bring_up(target.get(), attributes_towards(far, source->qp_num)), 0);
        EXPECT_EQ(kit::bring_up(source.get(), attributes_towards(near, target->qp_num)), 0);
        Request(IBV_WR_RDMA_WRITE, far.range()).at(address, key).post(source.get());
        return far.completion().status;
    }

    ibv_wc_status write_back(std::uint64_t address, std::uint32_t key) {
        Request(IBV_WR_RDMA_WRITE, far.range()).at(address, key).post(peer.get());
        return far.completion().status;
    }

    Owned<ibv_mw> type_1 = own(ibv_alloc_mw(near.pd.get(), IBV_MW_TYPE_1));
    Owned<ibv_mw> type_2 = own(ibv_alloc_mw(near.pd.get(), IBV_MW_TYPE_2));
};

TEST_F(Keys, WindowOfType1OpensItsRangeToEveryQp) {
    EXPECT_EQ(write_afresh(near.address(128), type_1->rkey), IBV_WC_REM_ACCESS_ERR);
    EXPECT_TRUE(succeeded(bind_type_1(type_1.get(), window_range()), IBV_WC_BIND_MW));
    EXPECT_EQ(write_afresh(near.address(128), type_1->rkey), IBV_WC_SUCCESS);
    EXPECT_EQ(near.bytes(128), far.bytes());
    EXPECT_EQ(write_afresh(near.address(129), type_1->rkey), IBV_WC_REM_ACCESS_ERR);
}

TEST_F(Keys, BindingAgainRevokesTheOldKeyAndRights) {
    bind_type_1(type_1.get(), window_range());
    const std::uint32_t old_key = type_1->rkey;
    bind_type_1(type_1.get(), window_range());
    EXPECT_EQ(write_afresh(near.address(128), old_key), IBV_WC_REM_ACCESS_ERR);
    EXPECT_EQ(write_afresh(near.address(128), type_1->rkey), IBV_WC_SUCCESS);
    bind_type_1(type_1.get(), window_range(IBV_ACCESS_REMOTE_READ));
    EXPECT_EQ(write_afresh(near.address(128), type_1->rkey), IBV_WC_REM_ACCESS_ERR);
}

TEST_F(Keys, RegionStaysWhileAWindowIsBound) {
    bind_type_1(type_1.get(), window_range());
    EXPECT_EQ(ibv_dereg_mr(near.mr.get()), EBUSY);
    EXPECT_EQ(write_back(near.address(), near.mr->rkey), IBV_WC_SUCCESS);
    EXPECT_TRUE(succeeded(bind_type_1(type_1.get(), {near.mr.get(), 0, 0, 0}), IBV_WC_BIND_MW));
    near.mr.reset();
}

TEST_F(Keys, BindNeedsTheRegionsPermission) {
    const auto mr = near.make_mr(full_access & ~IBV_ACCESS_MW_BIND);
    EXPECT_TRUE(ended(bind_type_1(type_1.get(), {mr.get(), near.address(), 64, 0}), IBV_WC_MW_BIND_ERR));
    EXPECT_EQ(state_of(qp.get()), IBV_QPS_ERR);
}

TEST_F(Keys, WindowOfType2BelongsToItsQp) {
    EXPECT_TRUE(
        succeeded(bind_type_2(type_2.get(), window_range(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_ZERO_BASED)),
                  IBV_WC_BIND_MW));
    EXPECT_EQ(write_afresh(0, type_2->rkey), IBV_WC_REM_ACCESS_ERR);
    EXPECT_EQ(write_back(0, type_2->rkey), IBV_WC_SUCCESS);
    EXPECT_EQ(near.bytes(128), far.bytes());
    EXPECT_TRUE(ended(bind_type_2(type_2.get(), window_range()), IBV_WC_MW_BIND_ERR));
}

TEST_F(Keys, LocalInvalidationFreesAWindow) {
    bind_type_2(type_2.get(), window_range());
    EXPECT_TRUE(succeeded(invalidate(type_2->rkey), IBV_WC_LOCAL_INV));
    EXPECT_TRUE(succeeded(bind_type_2(type_2.get(), window_range()), IBV_WC_BIND_MW));
    EXPECT_EQ(write_back(near.address(128), type_2->rkey), IBV_WC_SUCCESS);
    invalidate(type_2->rkey);
    EXPECT_EQ(write_back(near.address(128), type_2->rkey), IBV_WC_REM_ACCESS_ERR);
}

TEST_F(Keys, OrdinaryRegionCannotBeInvalidated) {
    EXPECT_TRUE(ended(invalidate(near.mr->rkey), IBV_WC_MW_BIND_ERR));
    EXPECT_EQ(write_afresh(near.address(), near.mr->rkey), IBV_WC_SUCCESS);
}

TEST_F(Keys, SendWithInvalidateFreesThePeersWindow) {
    bind_type_2(type_2.get(), window_range());
    receive(qp.get(), near.range(0, 4096));
    Request request(IBV_WR_SEND_WITH_INV, far.range(0, 4096));
    request.invalidate_rkey = type_2->rkey;
    request.unsignalled().post(peer.get());
    const ibv_wc arrival = near.completion();
    EXPECT_TRUE(succeeded(arrival, IBV_WC_RECV));
    EXPECT_EQ(arrival.wc_flags, IBV_WC_WITH_INV);
    EXPECT_EQ(arrival.invalidated_rkey, type_2->rkey);
    EXPECT_EQ(write_back(near.address(128), type_2->rkey), IBV_WC_REM_ACCESS_ERR);
}

TEST_F(Keys, RegisteringAgainChangesRightsRangeAndDomain) {
    const auto pd = own(ibv_alloc_pd(near.context.get()));
    const auto mr = near.make_mr(IBV_ACCESS_LOCAL_WRITE);
    EXPECT_EQ(write_afresh(near.address(), mr->rkey), IBV_WC_REM_ACCESS_ERR);
    ASSERT_EQ(ibv_rereg_mr(mr.get(), IBV_REREG_MR_CHANGE_ACCESS, nullptr, nullptr, 0, full_access), 0);
    EXPECT_EQ(write_afresh(near.address(), mr->rkey), IBV_WC_SUCCESS);

    ASSERT_EQ(ibv_rereg_mr(mr.get(), IBV_REREG_MR_CHANGE_TRANSLATION, nullptr, &near.buffer[8192], 64, 0), 0);
    EXPECT_EQ(write_afresh(near.address(), mr->rkey), IBV_WC_REM_ACCESS_ERR);
    EXPECT_EQ(write_afresh(near.address(8192), mr->rkey), IBV_WC_SUCCESS);
    EXPECT_EQ(near.bytes(8192), far.bytes());

    ASSERT_EQ(ibv_rereg_mr(mr.get(), IBV_REREG_MR_CHANGE_PD, pd.get(), nullptr, 0, 0), 0);
    EXPECT_EQ(write_afresh(near.address(8192), mr->rkey), IBV_WC_REM_ACCESS_ERR);
    EXPECT_EQ(ibv_dealloc_pd(pd.get()), EBUSY);
}

TEST_F(Keys, RegionMayHaveAnotherAddressThanItsMemory) {
    const std::uint64_t iova = 0x7000'0000 + near.address() % 4096;
    const auto mr = own(ibv_reg_mr_iova(near.pd.get(), near.buffer.data(), 4096, iova, full_access));
    EXPECT_EQ(write_back(iova + 100, mr->rkey), IBV_WC_SUCCESS);
    EXPECT_EQ(near.bytes(100), far.bytes());
}

}  // namespace
}  // namespace hcasim::test
