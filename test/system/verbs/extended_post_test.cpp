// ibv_wr_*, under --set device.extended_post_send=true.
#include <unistd.h>

#include "test/system/verbs/wire.h"

namespace hcasim::test {
namespace {

class ExtendedPost : public Wire {
protected:
    ExtendedPost() {
        qp = near.make_qp(shape_with(IBV_QPT_RC, IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_SEND));
        extended = ibv_qp_to_qp_ex(qp.get());
        connect();
    }

    ibv_qp_init_attr_ex shape_with(ibv_qp_type type, std::uint64_t operations) const {
        ibv_qp_init_attr_ex shape = near.qp_shape(type);
        shape.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
        shape.send_ops_flags = operations;
        return shape;
    }

    void add_write(std::uint32_t id) {
        extended->wr_id = id;
        extended->wr_flags = IBV_SEND_SIGNALED;
        ibv_wr_rdma_write(extended, far.mr->rkey, far.address(id * 64));
        ibv_wr_set_sge(extended, near.mr->lkey, near.address(), 64);
    }

    ibv_qp_ex* extended = nullptr;
};

TEST_F(ExtendedPost, TakesTheTimeOfPostSend) {
    const auto time_of = [&](auto post) {
        usleep(100);
        const Clock::time_point start = Clock::now();
        post();
        EXPECT_TRUE(succeeded(near.completion(), IBV_WC_RDMA_WRITE));
        return Clock::now() - start;
    };
    const auto post_send = [&] { Request(IBV_WR_RDMA_WRITE, near.range()).at(far).post(qp.get()); };
    time_of(post_send);  // fills the adapter's caches
    const auto built = time_of([&] {
        ibv_wr_start(extended);
        add_write(0);
        EXPECT_EQ(ibv_wr_complete(extended), 0);
    });
    EXPECT_LE(std::chrono::abs(built - time_of(post_send)), 1ns);
}

TEST_F(ExtendedPost, InlineDataIsCopiedAtOnce) {
    receive(peer.get(), far.range());
    std::array<std::uint8_t, 3> text{1, 2, 3};
    const std::array<ibv_data_buf, 2> pieces{{{text.data(), 3}, {text.data(), 2}}};
    ibv_wr_start(extended);
    ibv_wr_send(extended);
    ibv_wr_set_inline_data_list(extended, pieces.size(), pieces.data());
    text = {};
    ASSERT_EQ(ibv_wr_complete(extended), 0);
    EXPECT_EQ(far.completion().byte_len, 5);
    EXPECT_EQ(far.bytes(0, 5), (std::vector<std::uint8_t>{1, 2, 3, 1, 2}));
}

TEST_F(ExtendedPost, PostsAllOrNothing) {
    const ibv_qp_cap granted = attributes_of(qp.get()).cap;
    const auto complete_after = [&](auto mistake) {
        ibv_wr_start(extended);
        add_write(9);
        mistake();
        return ibv_wr_complete(extended);
    };
    // libmlx5 does not notice a request without data.
    if (!is_mlx5()) {
        EXPECT_EQ(complete_after([&] { ibv_wr_rdma_read(extended, 0, 0); }), EINVAL);
    }
    EXPECT_EQ(complete_after(
                  [&] { ibv_wr_set_inline_data(extended, near.buffer.data(), granted.max_inline_data + 1); }),
              ENOMEM);
    ibv_wr_start(extended);
    add_write(9);
    ibv_wr_abort(extended);
    EXPECT_TRUE(near.stays_quiet());

    ibv_wr_start(extended);
    for (std::uint32_t id = 0; id + 1 < granted.max_send_wr; ++id) {
        add_write(id);
    }
    ASSERT_EQ(ibv_wr_complete(extended), 0);
    EXPECT_EQ(complete_after([&] { add_write(9); }), ENOMEM);
    for (std::uint32_t id = 0; id + 1 < granted.max_send_wr; ++id) {
        ASSERT_TRUE(succeeded(near.completion(), IBV_WC_RDMA_WRITE, id));
    }
    EXPECT_TRUE(near.stays_quiet());
}

TEST_F(ExtendedPost, OffersOnlyWhatTheCardCanDo) {
    for (ibv_qp_init_attr_ex shape :
         {shape_with(IBV_QPT_UD, IBV_QP_EX_WITH_TSO), shape_with(IBV_QPT_UD, IBV_QP_EX_WITH_RDMA_WRITE),
          shape_with(IBV_QPT_UC, IBV_QP_EX_WITH_RDMA_READ)}) {
        EXPECT_EQ(refusal_of(ibv_create_qp_ex(near.context.get(), &shape)), EOPNOTSUPP);
    }
}

}  // namespace
}  // namespace hcasim::test
