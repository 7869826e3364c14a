// The device's limits, and what it lacks: each is refused with the card's error number.
#include <sys/mman.h>

#include "test/system/verbs/wire.h"

namespace hcasim::test {
namespace {

class Limits : public Wire {
protected:
    Limits() { EXPECT_EQ(ibv_query_device(context, &device), 0); }

    int refusal_of_qp(ibv_qp_init_attr_ex shape) const {
        return refusal_of(ibv_create_qp_ex(context, &shape));
    }

    using Capacity = std::uint32_t ibv_qp_cap::*;
    int refusal_of_qp(Capacity field, int value) const {
        ibv_qp_init_attr_ex shape = near.qp_shape();
        shape.cap.*field = value;
        return refusal_of_qp(shape);
    }

    int refusal_of_srq(int depth, int sges) const {
        ibv_srq_init_attr shape{nullptr,
                                {static_cast<std::uint32_t>(depth), static_cast<std::uint32_t>(sges), 0}};
        errno = EINVAL;  // libmlx4 refuses some without setting it
        return refusal_of(ibv_create_srq(near.pd.get(), &shape));
    }

    int refusal_of_mr(void* address, std::size_t length, int access) const {
        return refusal_of(ibv_reg_mr(near.pd.get(), address, length, access));
    }

    ibv_context* context = near.context.get();
    ibv_device_attr device{};
};

TEST_F(Limits, QueuesTakeTheLimitAndNoMore) {
    // On an mlx5, a WQE takes up to 16 of the queue's entries, and as many SGEs as it has room for.
    const int most_inline = is_mlx5() ? 828 : 928;
    const std::vector<std::tuple<std::uint32_t ibv_qp_cap::*, int, int>> limits{
        {&ibv_qp_cap::max_send_wr, device.max_qp_wr / (is_mlx5() ? 16 : 1), device.max_qp_wr + 1},
        {&ibv_qp_cap::max_recv_wr, device.max_qp_wr, device.max_qp_wr + 1},
        {&ibv_qp_cap::max_send_sge, device.max_sge, is_mlx5() ? 64 : device.max_sge + 1},
        {&ibv_qp_cap::max_recv_sge, device.max_sge, is_mlx5() ? 33 : device.max_sge + 1},
        {&ibv_qp_cap::max_inline_data, most_inline, most_inline + 1}};
    for (const auto& [field, taken, refused] : limits) {
        EXPECT_EQ(refusal_of_qp(field, taken), 0) << taken;
        EXPECT_EQ(refusal_of_qp(field, refused), EINVAL) << refused;
    }
    EXPECT_EQ(refusal_of_srq(device.max_srq_wr, device.max_srq_sge), 0);
    EXPECT_EQ(refusal_of_srq(device.max_srq_wr + 1, 1), EINVAL);
    EXPECT_EQ(refusal_of_srq(1, device.max_srq_sge + 1), EINVAL);
    EXPECT_EQ(refusal_of(ibv_create_cq(context, device.max_cqe + 1, nullptr, nullptr, 0)), EINVAL);
    EXPECT_EQ(refusal_of(ibv_create_cq(context, 1, nullptr, nullptr, context->num_comp_vectors)), EINVAL);
}

TEST_F(Limits, PostingStopsAtTheGrantedDepthUntilAPoll) {
    connect();
    const ibv_qp_cap granted = attributes_of(qp.get()).cap;
    EXPECT_GT(granted.max_send_wr, near.qp_shape().cap.max_send_wr);
    Request request = Request(IBV_WR_RDMA_WRITE, near.range()).at(far);
    for (std::uint32_t posted = 1; posted < granted.max_send_wr; ++posted) {
        Request(request).unsignalled().post(qp.get());
    }
    request.post(qp.get());
    EXPECT_EQ(near.event_type(), -1);  // by now all have been carried out
    EXPECT_EQ(request.try_on(qp.get()), ENOMEM);
    near.completion();
    EXPECT_EQ(request.try_on(qp.get()), 0);

    for (std::uint32_t posted = 0; posted < granted.max_recv_wr; ++posted) {
        receive(qp.get(), near.range());
    }
    EXPECT_EQ(try_receive(qp.get(), near.range()), ENOMEM);
}

TEST_F(Limits, ListIsPostedUpToTheRequestThatIsRefused) {
    connect();
    const ibv_qp_cap granted = attributes_of(qp.get()).cap;
    std::vector<ibv_sge> ranges(granted.max_send_sge + 1, near.range(0, granted.max_inline_data + 1));
    Request too_many = Request(IBV_WR_RDMA_WRITE, {}).at(far);
    too_many.sg_list = ranges.data();
    too_many.num_sge = static_cast<int>(ranges.size());
    Request too_long = too_many;
    too_long.num_sge = 1;
    too_long.send_flags |= IBV_SEND_INLINE;
    Request unknown(IBV_WR_TSO, {});
    std::vector<std::pair<Request*, int>> mistakes{
        {&too_many, ENOMEM}, {&too_long, ENOMEM}, {&unknown, EINVAL}};
    // After the second, libmlx5 rings with the unfinished WQE. It posts the third.
    mistakes.resize(is_mlx5() ? 1 : 3);
    for (const auto& [wrong, error] : mistakes) {
        Request right = Request(IBV_WR_RDMA_WRITE, {}, 1).at(far);
        right.next = wrong;
        ibv_send_wr* refused = nullptr;
        EXPECT_EQ(ibv_post_send(qp.get(), &right, &refused), error);
        EXPECT_EQ(refused, wrong);
        EXPECT_TRUE(succeeded(near.completion(), IBV_WC_RDMA_WRITE, 1));
    }
    EXPECT_TRUE(near.stays_quiet());
}

// The driver does not check max_sge_rd.
TEST_F(Limits, ReadWithTooManySgesFailsInTheAdapter) {
    ibv_qp_init_attr_ex shape = near.qp_shape();
    shape.cap.max_send_sge = device.max_sge;
    qp = near.make_qp(shape);
    connect();
    std::vector<ibv_sge> ranges(device.max_sge + 1, near.range());
    Request request = Request(IBV_WR_RDMA_READ, {}).at(far);
    request.sg_list = ranges.data();
    for (const int surplus : {0, 1}) {
        request.num_sge = device.max_sge_rd + surplus;
        ibv_send_wr* refused = nullptr;
        const bool is_too_long_to_post = request.num_sge > device.max_sge;
        ASSERT_EQ(ibv_post_send(qp.get(), &request, &refused), is_too_long_to_post ? ENOMEM : 0);
        EXPECT_TRUE(is_too_long_to_post ||
                    ended(near.completion(), surplus == 0 ? IBV_WC_SUCCESS : IBV_WC_LOC_LEN_ERR));
    }
}

TEST_F(Limits, Registrations) {
    auto* page = static_cast<char*>(mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    EXPECT_EQ(refusal_of_mr(page, 4096, IBV_ACCESS_REMOTE_READ | IBV_ACCESS_RELAXED_ORDERING), 0);
    EXPECT_EQ(refusal_of_mr(page, 4096, IBV_ACCESS_LOCAL_WRITE), EFAULT);
    EXPECT_EQ(refusal_of_mr(page, 0, 0), EINVAL);
    EXPECT_EQ(refusal_of(ibv_reg_mr_iova(near.pd.get(), page, 64, 1, 0)), EINVAL);
    munmap(page, 4096);
    EXPECT_EQ(refusal_of_mr(page, 4096, 0), EFAULT);
    EXPECT_EQ(refusal_of_mr(near.buffer.data(), 64, IBV_ACCESS_REMOTE_WRITE), EINVAL);
    EXPECT_EQ(refusal_of_mr(near.buffer.data(), 64, IBV_ACCESS_REMOTE_ATOMIC), EINVAL);
}

TEST_F(Limits, ObjectsInUseStay) {
    make_qps();
    EXPECT_EQ(ibv_destroy_cq(near.cq.get()), EBUSY);
    EXPECT_EQ(ibv_dealloc_pd(near.pd.get()), EBUSY);
}

TEST_F(Limits, WhatTheCardLacks) {
    EXPECT_EQ(refusal_of_mr(near.buffer.data(), 64, IBV_ACCESS_ON_DEMAND), EOPNOTSUPP);
    EXPECT_EQ(refusal_of(ibv_alloc_null_mr(near.pd.get())), EOPNOTSUPP);
    ibv_parent_domain_init_attr parent{};
    parent.pd = near.pd.get();
    EXPECT_EQ(refusal_of(ibv_alloc_parent_domain(context, &parent)), is_mlx5() ? 0 : EOPNOTSUPP);
    ibv_alloc_dm_attr device_memory{64, 0, 0};
    EXPECT_EQ(ibv_alloc_dm(context, &device_memory), nullptr);
    EXPECT_EQ(errno, is_mlx5() ? EINVAL : EOPNOTSUPP);

    ibv_qp_init_attr_ex shape = near.qp_shape();
    shape.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    shape.send_ops_flags = IBV_QP_EX_WITH_SEND;
    EXPECT_EQ(refusal_of_qp(shape), is_mlx5() ? 0 : EOPNOTSUPP);
    EXPECT_EQ(ibv_qp_to_qp_ex(near.make_qp().get()), nullptr);
}

}  // namespace
}  // namespace hcasim::test
