#include "hcasim/mlx4/grants.h"

#include <gtest/gtest.h>

#include <random>

#include "hcasim/mlx4/limits.h"

namespace hcasim::mlx4 {
namespace {

TEST(SendQueueGrant, MatchesWhatLibmlx4Grants) {
    struct Row {
        bool datagram;
        std::uint32_t least_inline, most_inline, stride, sges, spare;
    };
    for (const Row& row :
         {Row{false, 0, 28, 64, 2, 33}, Row{false, 29, 88, 128, 6, 17}, Row{false, 89, 208, 256, 14, 9},
          Row{false, 209, 448, 512, 30, 5}, Row{false, 449, 928, 1024, 62, 3}, Row{true, 0, 60, 128, 4, 17},
          Row{true, 61, 180, 256, 12, 9}, Row{true, 181, 420, 512, 28, 5},
          Row{true, 421, 900, 1024, 60, 3}}) {
        for (std::uint32_t asked = row.least_inline; asked <= row.most_inline; ++asked) {
            const SendQueueGrant grant = grant_send_queue(row.datagram, 1, 1, asked);
            ASSERT_EQ(std::tuple(grant.stride, grant.max_inline, grant.max_sge, grant.slots - grant.max_wr),
                      std::tuple(row.stride, row.most_inline, row.sges, row.spare))
                << asked;
        }
    }
    EXPECT_GT(grant_send_queue(false, 1, 1, 929).stride, limits::max_send_stride);
}

TEST(Grants, CoverTheRequestAndStayWithinTheDevice) {
    std::mt19937 random(3);
    for (int round = 0; round < 20000; ++round) {
        const std::uint32_t depth = random() % (limits::max_qp_wr + 1);
        const std::uint32_t sges = random() % limits::max_sge;
        const std::uint32_t inline_bytes = random() % 901;
        const SendQueueGrant send = grant_send_queue(random() % 2 != 0, depth, sges, inline_bytes);
        ASSERT_TRUE(send.max_wr >= depth && send.max_sge >= sges && send.max_inline >= inline_bytes);
        ASSERT_TRUE(send.slots <= limits::max_wqes && send.stride <= limits::max_send_stride);
        const ReceiveQueueGrant receive = grant_receive_queue(depth, sges);
        ASSERT_TRUE(receive.slots >= depth && receive.max_sge >= sges &&
                    receive.stride <= limits::max_receive_wqe_bytes);
        const ReceiveQueueGrant shared = grant_shared_receive_queue(depth, sges);
        ASSERT_TRUE(shared.slots > depth && shared.stride > sges * wqe_unit &&
                    shared.stride <= limits::max_receive_wqe_bytes);

        const QpBufferLayout layout =
            lay_out_qp_buffer(send.slots, send.stride, receive.slots, receive.stride);
        ASSERT_EQ(layout.send_offset % send.stride, 0U);
        ASSERT_EQ(layout.receive_offset % receive.stride, 0U);
        ASSERT_TRUE(layout.send_offset + send.slots * send.stride <= layout.receive_offset ||
                    layout.receive_offset + receive.slots * receive.stride <= layout.send_offset);
    }
}

TEST(Grants, ACqAlwaysHasASlotToSpare) {
    EXPECT_EQ(grant_cq_slots(1), 2U);
    EXPECT_EQ(grant_cq_slots(255), 256U);
    EXPECT_EQ(grant_cq_slots(256), 512U);
    EXPECT_EQ(grant_cq_slots(limits::max_cqe), 1U << 22);
}

}  // namespace
}  // namespace hcasim::mlx4
