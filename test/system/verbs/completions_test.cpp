// CQs: events, moderation, overrun, resizing, and the extended interface with its timestamps.
#include <poll.h>
#include <unistd.h>
#include <thread>

#include "test/system/verbs/wire.h"

namespace hcasim::test {
namespace {

class Completions : public Wire {
protected:
    // Connects with `cq` as the near QP's.
    void connect_to(Owned<ibv_cq> cq) {
        other_cq = std::move(cq);
        ibv_qp_init_attr_ex shape = near.qp_shape();
        shape.send_cq = shape.recv_cq = other_cq.get();
        qp = near.make_qp(shape);
        connect();
    }

    void connect_with_channel() {
        channel = own(ibv_create_comp_channel(near.context.get()));
        connect_to(near.make_cq(15, channel.get()));
    }

    ibv_cq_ex* make_extended_cq(std::uint64_t fields) const {
        ibv_cq_init_attr_ex attributes{};
        attributes.cqe = 63;
        attributes.wc_flags = fields;
        return ibv_create_cq_ex(near.context.get(), &attributes);
    }

    ibv_cq_ex* connect_extended(std::uint64_t fields) {
        ibv_cq_ex* cq = own(make_extended_cq(fields)).release();
        connect_to(own(ibv_cq_ex_to_cq(cq)));
        return cq;
    }

    static void await_batch(ibv_cq_ex* cq) {
        ibv_poll_cq_attr options{};
        while (ibv_start_poll(cq, &options) == ENOENT) {
        }
    }

    void write(std::uint64_t first_id, std::uint64_t count = 1) {
        for (std::uint64_t id = first_id; id < first_id + count; ++id) {
            Request(IBV_WR_RDMA_WRITE, near.range(), id).at(far).post(qp.get());
        }
    }

    bool is_notified_within(int milliseconds) const {
        pollfd file{channel->fd, POLLIN, 0};
        ibv_cq* cq = nullptr;
        void* context = nullptr;
        if (poll(&file, 1, milliseconds) != 1 || ibv_get_cq_event(channel.get(), &cq, &context) != 0) {
            return false;
        }
        ibv_ack_cq_events(cq, 1);
        return true;
    }

    std::uint64_t adapter_clock() const {
        ibv_values_ex values{IBV_VALUES_MASK_RAW_CLOCK, {}};
        EXPECT_EQ(ibv_query_rt_values_ex(near.context.get(), &values), 0);
        return values.raw_clock.tv_nsec;
    }
};

TEST_F(Completions, OneArmGivesOneEvent) {
    connect_with_channel();
    ASSERT_EQ(ibv_req_notify_cq(other_cq.get(), 0), 0);
    EXPECT_FALSE(is_notified_within(1));
    write(0, 3);
    EXPECT_TRUE(is_notified_within(1));
    EXPECT_FALSE(is_notified_within(1));
    EXPECT_EQ(ibv_destroy_comp_channel(channel.get()), EBUSY);
}

TEST_F(Completions, SolicitedArmWaitsForTheSendersFlagOrAnError) {
    connect_with_channel();
    ASSERT_EQ(ibv_req_notify_cq(other_cq.get(), 1), 0);
    for (const unsigned flags : {0U, static_cast<unsigned>(IBV_SEND_SOLICITED)}) {
        receive(qp.get(), near.range());
        Request request(IBV_WR_SEND, far.range());
        request.send_flags = flags;
        request.post(peer.get());
        EXPECT_EQ(is_notified_within(1), flags != 0);
        completion_on(other_cq.get());
    }
    ASSERT_EQ(ibv_req_notify_cq(other_cq.get(), 1), 0);
    Request(IBV_WR_RDMA_WRITE, near.range()).at(0, 0).post(qp.get());
    EXPECT_TRUE(is_notified_within(1));
}

TEST_F(Completions, ModerationHoldsTheEventButNotTheEntry) {
    connect_with_channel();
    ibv_modify_cq_attr attributes{IBV_CQ_ATTR_MODERATE, {4, 5000}};
    ASSERT_EQ(ibv_modify_cq(other_cq.get(), &attributes), 0);
    ASSERT_EQ(ibv_req_notify_cq(other_cq.get(), 0), 0);
    write(0);
    EXPECT_TRUE(completion_within(other_cq.get(), 100us));
    EXPECT_FALSE(is_notified_within(4));
    EXPECT_TRUE(is_notified_within(2));
    ASSERT_EQ(ibv_req_notify_cq(other_cq.get(), 0), 0);
    write(1, 4);
    EXPECT_TRUE(is_notified_within(1));
}

TEST_F(Completions, OverrunFailsTheCqAndThenItsQp) {
    connect_to(near.make_cq(3));
    write(0, 8);
    const ibv_async_event event = near.event().value_or(ibv_async_event{{}, IBV_EVENT_GID_CHANGE});
    EXPECT_EQ(event.event_type, IBV_EVENT_CQ_ERR);
    EXPECT_EQ(event.element.cq, other_cq.get());
    write(8);
    EXPECT_EQ(near.event_type(), IBV_EVENT_QP_FATAL);
    EXPECT_EQ(state_of(qp.get()), IBV_QPS_ERR);
}

TEST_F(Completions, ResizingKeepsEntriesAndOrderWhereverTheRingStands) {
    connect_to(near.make_cq(7));
    std::uint64_t next = 0;
    for (const int entries : {15, 7, 100, 7, 31, 15, 7, 63}) {
        write(next, 3);
        usleep(100);
        write(next + 3, 2);
        ASSERT_EQ(ibv_resize_cq(other_cq.get(), entries), 0);
        EXPECT_GE(other_cq->cqe, entries);
        write(next + 5, 2);
        for (const std::uint64_t end = next + 7; next < end; ++next) {
            ASSERT_TRUE(succeeded(completion_on(other_cq.get()), IBV_WC_RDMA_WRITE, next));
        }
        ASSERT_FALSE(completion_within(other_cq.get(), 10us));
    }
    write(0, 8);
    usleep(100);
    EXPECT_EQ(ibv_resize_cq(other_cq.get(), 7), EINVAL);
    EXPECT_EQ(ibv_resize_cq(other_cq.get(), 1 << 22), EINVAL);
}

TEST_F(Completions, ExtendedCqGivesEveryField) {
    ibv_cq_ex* cq = connect_extended(IBV_WC_STANDARD_FLAGS);
    receive(qp.get(), near.range(), 1);
    Request request(IBV_WR_SEND_WITH_IMM, far.range(0, 33));
    request.imm_data = 0x01020304;
    request.post(peer.get());
    await_batch(cq);
    EXPECT_EQ(cq->wr_id, 1);
    EXPECT_EQ(cq->status, IBV_WC_SUCCESS);
    EXPECT_EQ(ibv_wc_read_opcode(cq), IBV_WC_RECV);
    EXPECT_EQ(ibv_wc_read_byte_len(cq), 33);
    EXPECT_EQ(ibv_wc_read_wc_flags(cq), IBV_WC_WITH_IMM);
    EXPECT_EQ(ibv_wc_read_imm_data(cq), 0x01020304);
    EXPECT_EQ(ibv_wc_read_qp_num(cq), qp->qp_num);
    EXPECT_EQ(ibv_wc_read_slid(cq), far.lid);

    // A program may post, and wait, in the middle of a batch.
    Request(IBV_WR_RDMA_WRITE, near.range(), 2).at(0, 0).post(qp.get());
    while (ibv_next_poll(cq) == ENOENT) {
    }
    EXPECT_EQ(cq->wr_id, 2);
    EXPECT_EQ(cq->status, IBV_WC_REM_ACCESS_ERR);
    EXPECT_EQ(ibv_wc_read_vendor_err(cq), 0x88);
    ibv_end_poll(cq);
}

TEST_F(Completions, ExtendedPollTakesTheTimeOfAnOrdinaryOne) {
    ibv_cq_ex* cq = connect_extended(0);
    const auto time_of = [&](auto poll_two) {
        write(0, 2);
        usleep(100);
        const Clock::time_point start = Clock::now();
        poll_two();
        return Clock::now() - start;
    };
    const auto ordinary = time_of([&] {
        std::array<ibv_wc, 2> entries{};
        EXPECT_EQ(ibv_poll_cq(other_cq.get(), 2, entries.data()), 2);
    });
    const auto extended = time_of([&] {
        await_batch(cq);
        EXPECT_EQ(ibv_next_poll(cq), 0);
        ibv_end_poll(cq);
    });
    EXPECT_LE(std::chrono::abs(extended - ordinary), 1ns);
}

TEST_F(Completions, ThreadWaitsForAnothersBatch) {
    ibv_cq_ex* cq = connect_extended(0);
    write(0, 2);
    await_batch(cq);
    std::thread second([&] { EXPECT_EQ(completion_on(other_cq.get()).wr_id, 1); });
    usleep(1000);
    ibv_end_poll(cq);
    second.join();
}

TEST_F(Completions, TimestampsCountTheAdaptersCycles) {
    ibv_cq_ex* cq = connect_extended(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP);
    ibv_device_attr_ex device{};
    ASSERT_EQ(ibv_query_device_ex(near.context.get(), nullptr, &device), 0);
    const auto cycles_a_millisecond = static_cast<double>(device.hca_core_clock);
    sleep(20);  // past the low half of the clock

    const std::uint64_t before = adapter_clock();
    write(0);
    usleep(10'000);
    write(1);
    usleep(10'000);
    await_batch(cq);
    const std::uint64_t first = ibv_wc_read_completion_ts(cq);
    ASSERT_EQ(ibv_next_poll(cq), 0);
    const std::uint64_t second = ibv_wc_read_completion_ts(cq);
    ibv_end_poll(cq);
    EXPECT_GT(first, before);
    EXPECT_LT((first - before) / cycles_a_millisecond, 0.1);
    EXPECT_NEAR((second - first) / cycles_a_millisecond, 10, 0.1);
    EXPECT_NEAR((adapter_clock() - second) / cycles_a_millisecond, 10, 0.1);
}

TEST_F(Completions, ExtendedCqRefusesWhatTheCqeLacks) {
    const int refusal = is_mlx5() ? 0 : EOPNOTSUPP;
    EXPECT_EQ(refusal_of(make_extended_cq(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_SLID)),
              refusal);
    EXPECT_EQ(refusal_of(make_extended_cq(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)), refusal);
    EXPECT_EQ(refusal_of(make_extended_cq(IBV_WC_EX_WITH_FLOW_TAG)), refusal);
}

}  // namespace
}  // namespace hcasim::test
