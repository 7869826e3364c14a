// CQs, EQs and interrupts.
#include <gmock/gmock.h>

#include "test/model/bench.h"

namespace hcasim::model::test {
namespace {

class Completions : public Bench {
protected:
    Cq& open(std::uint8_t log_size = 8, bool timestamps = false) {
        Cq& cq = host(0).make_cq(log_size, timestamps);
        qp_ = &host(0).make_qp(Service::rc, [&](QpContext& context) { context.send_cqn = cq.number; });
        qp_->activate();
        return cq;
    }
    void complete(int entries) {
        for (int entry = 0; entry < entries; ++entry) {
            qp_->post({Opcode::nop});
        }
        run_for(5us);
    }
    std::size_t interrupts() { return host(0).interrupts.size(); }

private:
    Qp* qp_ = nullptr;
};

TEST_F(Completions, OneArmGivesOneEventAfterItsCqe) {
    Cq& cq = open();
    cq.arm();
    complete(3);
    ASSERT_EQ(interrupts(), 1U);
    EXPECT_LT(stages("cqe_write").front().ended, stages("eqe_write").front().ended);
    EXPECT_LT(stages("eqe_write").front().ended, host(0).interrupts.front());
    const auto events = host(0).take_events();
    ASSERT_EQ(events.size(), 1U);
    EXPECT_EQ(events.front().number(), cq.number);

    cq.arm();
    complete(1);
    EXPECT_EQ(interrupts(), 1U) << "the sequence number has not advanced";
    ++cq.sequence;
    cq.arm();
    complete(0);
    EXPECT_EQ(interrupts(), 2U) << "entries had come since the event";
    host(0).take_events();
    ++cq.sequence;
    cq.arm();
    complete(0);
    EXPECT_EQ(interrupts(), 2U) << "that event covered all that are waiting";
}

TEST_F(Completions, ASolicitedArmIgnoresOrdinaryMessages) {
    auto [a, b] = connected();
    b.receive_cq->arm(mlx4::ArmCommand::solicited);
    WorkRequest send;
    for (const std::size_t expected : {0, 1}) {
        b.post_receive({});
        a.post(send);
        run_for(10us);
        EXPECT_EQ(host(1).interrupts.size(), expected);
        send.flags |= mlx4::ControlSegment::solicited_flag;
    }
}

TEST_F(Completions, ModerationWaitsForACountOrAPeriod) {
    Cq& cq = open();
    host(0).firmware.modify_cq(cq.number, 4, 100);
    cq.arm();
    complete(3);
    EXPECT_EQ(interrupts(), 0U);
    complete(1);
    EXPECT_EQ(interrupts(), 1U);

    while (cq.poll()) {
    }
    host(0).take_events();
    ++cq.sequence;
    cq.arm();
    complete(1);
    run_for(200us);
    ASSERT_EQ(interrupts(), 2U);
    EXPECT_EQ(stages("eqe_write").back().queued - stages("cqe_write").back().queued, 100us);
}

TEST_F(Completions, ASmallCqThatIsPolledNeverStalls) {
    Cq& cq = open(1);
    for (int entry = 0; entry < 9; ++entry) {
        complete(1);
        EXPECT_EQ(cq.wait().wqe_index.get(), entry);
    }
    EXPECT_EQ(count("await_cq_record"), 0U);
}

TEST_F(Completions, AnOverrunRaisesAnEventAndLosesNoEarlierEntry) {
    Cq& cq = open(2);
    complete(5);
    EXPECT_THAT(host(0).take_event_types(), testing::ElementsAre(mlx4::EventType::cq_error));
    EXPECT_EQ(cq.wait().wqe_index.get(), 0);
    complete(1);
    EXPECT_THAT(host(0).take_event_types(), testing::ElementsAre(mlx4::EventType::qp_fatal));
}

TEST_F(Completions, ResizingLeavesAMarkerAndCarriesOnInTheNewRing) {
    Cq& cq = open(2);
    for (int entry = 0; entry < 9; ++entry) {
        complete(1);
        cq.wait();
    }
    const BusAddress ring = host(0).memory.allocate(512);
    host(0).firmware.resize_cq(cq.number, ring, 3);
    EXPECT_EQ(cq.wait().opcode(), static_cast<std::uint8_t>(mlx4::CqeOpcode::resize));
    cq.context.ring = ring;
    cq.context.log_size = 3;
    for (int entry = 9; entry < 30; ++entry) {
        EXPECT_FALSE(cq.poll());
        complete(1);
        EXPECT_EQ(cq.wait().wqe_index.get(), entry);
    }
}

TEST_F(Completions, TimestampsCountTheCoreClock) {
    Cq& cq = open(4, true);
    run_for(20s);
    complete(1);
    const mlx4::Cqe entry = cq.wait();
    const std::uint64_t stamp = std::uint64_t{entry.sl_vlan.get()} << 32 |
                                std::uint64_t{entry.source_lid.get()} << 16 | entry.timestamp_15_8 << 8 |
                                entry.timestamp_7_0;
    EXPECT_NEAR(static_cast<double>(stamp), to_ns(stages("cqe_write").back().queued) * 0.427, 1);
}

TEST_F(Completions, AFullEqLosesNothingAndInterruptsAgainWhenArmed) {
    for (int cq = 0; cq < 20; ++cq) {
        open().arm();
        complete(1);
    }
    EXPECT_EQ(interrupts(), 1U);
    EXPECT_EQ(host(0).take_event_types().size(), 16U);
    EXPECT_EQ(host(0).take_event_types().size(), 4U);
    run_for(5us);
    EXPECT_EQ(interrupts(), 2U);
}

}  // namespace
}  // namespace hcasim::model::test
