// Doorbells, BlueFlame, and the fetching of send and receive WQEs.
#include <gmock/gmock.h>

#include "hcasim/dice.h"
#include "test/model/bench.h"

namespace hcasim::model::test {
namespace {

using Doorbell = Bench;

TEST_F(Doorbell, AUarRingsOnlyItsOwnQueues) {
    Qp& a = connected().a;
    const Bytes wqe = a.enqueue(encode_wqe({Opcode::nop}));
    host(0).mmio(mlx4::uar_offset(Host::uar + 1) + mlx4::SendDoorbell::offset,
                 mlx4::SendDoorbell::of(a.number));
    host(0).mmio(mlx4::blueflame_offset(Host::uar + 1), wqe);
    host(0).mmio(mlx4::uar_offset(Host::uar + 1) + mlx4::CqDoorbell::offset,
                 mlx4::CqDoorbell::of(a.send_cq->number, 1, mlx4::ArmCommand::any, 0));
    run_for(10us);
    EXPECT_FALSE(a.send_cq->poll());
    EXPECT_FALSE(host(0).firmware.query_cq(a.send_cq->number).armed);
}

TEST_F(Doorbell, BlueFlameMayArriveInPiecesAndOutOfOrder) {
    Qp& a = connected().a;
    const Buffer target = host(1).buffer(100);
    const Bytes wqe = a.enqueue(encode_wqe({Opcode::write, {}, target, pattern(100)}));
    for (const int start : {128, 0, 64}) {
        host(0).mmio(mlx4::blueflame_offset(Host::uar) + start,
                     Bytes(wqe.begin() + start, wqe.begin() + start + 64));
    }
    a.send_cq->wait();
    EXPECT_EQ(host(1).contents(target), pattern(100));
    EXPECT_EQ(count("wqe_fetch"), 0U);
}

TEST_F(Doorbell, BlueFlameFallsBackToAFetchWhileAnEarlierWqeIsMissing) {
    Qp& a = connected().a;
    a.post({Opcode::write});
    run_for(200ns);
    a.post_blueflame({Opcode::write});
    run_for(10us);
    EXPECT_EQ(count("blueflame_as_doorbell"), 1U);
    EXPECT_EQ(count("cqe_write"), 2U);
}

TEST_F(Doorbell, StoresTakeEffectInTheOrderOfTheirTimes) {
    Qp& late = connected().a;
    Qp& early = connected().a;
    for (const auto& [qp, time] : {std::pair{&late, 9us}, std::pair{&early, 1us}}) {
        const Bytes wqe = qp->enqueue(encode_wqe({Opcode::nop}));
        host(0).node.mmio_write(0, time, mlx4::blueflame_offset(Host::uar), wqe.data(), wqe.size());
    }
    run_for(9us);
    EXPECT_TRUE(early.send_cq->poll());
    EXPECT_FALSE(late.send_cq->poll());
}

using SendFetch = Bench;

TEST_F(SendFetch, OneReadBringsSeveralWqesAndStopsAtTheOwnerBit) {
    Qp& a = host(0).make_qp(Service::rc, [](QpContext& context) { context.send_ring = {0, 6, 6}; });
    connect(a, host(1).make_qp());
    for (std::size_t lap = 1; lap <= 3; ++lap) {
        for (int request = 0; request < 50; ++request) {
            a.enqueue(encode_wqe({Opcode::write}));
        }
        a.ring_doorbell();
        run_for(20us);
        EXPECT_EQ(count("cqe_write"), 50 * lap);
    }
    EXPECT_LE(count("wqe_fetch"), 150 / parameters.hca.fetch_wqes + 6U);
}

TEST_F(SendFetch, EachDoorbellCostsARead) {
    Qp& a = connected().a;
    for (int request = 0; request < 4; ++request) {
        a.post({Opcode::write});
    }
    run_for(20us);
    EXPECT_EQ(count("read_tlps", 0), 4U);
    EXPECT_EQ(count("cqe_write"), 4U);
}

// Lone doorbells, lists, BlueFlame and doorbells for nothing, at any pace and on rings of any shape.
TEST_F(SendFetch, TakesEveryWqeOnceHoweverItIsAnnounced) {
    traced = false;
    Dice dice(15);
    for (int round = 0; round < 60; ++round) {
        const WorkRing ring{0, static_cast<std::uint8_t>(1 + dice.below(7)),
                            static_cast<std::uint8_t>(6 + dice.below(5))};
        Qp& a = host(0).make_qp(Service::rc, [&](QpContext& context) { context.send_ring = ring; });
        connect(a, host(1).make_qp());
        const WorkRequest write{Opcode::write, {host(0).buffer(1U << dice.below(13))}, host(1).buffer(4096)};
        std::uint16_t completed = 0;
        const auto complete_until = [&](std::uint32_t most_open) {
            while (a.sends - completed > most_open) {
                ASSERT_EQ(a.send_cq->wait().wqe_index.get(), completed++);
            }
        };
        const std::uint32_t slots = 1U << ring.log_size;
        while (a.sends < 300) {
            const auto list = static_cast<std::uint32_t>(dice.chance(0.7) ? 1 : dice.below(slots));
            complete_until(slots - list);
            if (list == 1 && dice.chance(0.4)) {
                a.post_blueflame(write);
            } else {
                for (std::uint32_t request = 0; request < list; ++request) {
                    a.enqueue(encode_wqe(write));
                }
                a.ring_doorbell();
            }
            run_for(std::chrono::nanoseconds(dice.below(1U << dice.below(11))));
        }
        complete_until(0);
        run_for(10us);
        EXPECT_FALSE(a.send_cq->poll());
    }
}

TEST_F(SendFetch, GarbageGivesAnErrorCompletion) {
    Qp& a = connected().a;
    a.enqueue(Bytes(256, 0xff));
    a.ring_doorbell();
    EXPECT_EQ(a.send_cq->wait().syndrome, Syndrome::local_qp_operation);
    EXPECT_EQ(a.state(), QpState::error);
}

TEST_F(SendFetch, ARingThatIsNotBackedIsFatal) {
    Qp& a = host(0).make_qp(Service::rc, [](QpContext& context) { context.send_ring.address = 1ULL << 40; });
    a.activate();
    a.ring_doorbell();
    EXPECT_THAT(host(0).take_event_types(), testing::ElementsAre(mlx4::EventType::qp_fatal));
}

TEST_F(SendFetch, PayloadIsReadAtTheMomentOfItsDma) {
    Qp& a = connected().a;
    const Buffer source = host(0).buffer_with(pattern(8, 1));
    const Buffer target = host(1).buffer(8);
    a.post({Opcode::write, {source}, target});
    run_for(300ns);
    host(0).memory.put(source.address, pattern(8, 2));
    run_until([&] { return count("gather") > 0; });
    host(0).memory.put(source.address, pattern(8, 3));
    a.send_cq->wait();
    EXPECT_EQ(host(1).contents(target), pattern(8, 2));
}

TEST_F(SendFetch, ADrainingQueueFinishesWhatItBeganAndHoldsTheRest) {
    Qp& a = connected().a;
    a.post({Opcode::write, {host(0).buffer(50'000)}, host(1).buffer(50'000)});
    run_for(1us);
    a.attributes.notify_drained = true;
    a.move_to(QpState::sqd);
    a.post({Opcode::write});
    EXPECT_TRUE(host(0).firmware.query_qp(a.number).draining);
    a.send_cq->wait();
    EXPECT_THAT(host(0).take_event_types(), testing::ElementsAre(mlx4::EventType::send_queue_drained));
    EXPECT_FALSE(a.send_cq->poll());
    a.move_to(QpState::rts);
    EXPECT_EQ(a.send_cq->wait().syndrome, Syndrome::none);
}

using ReceiveFetchTest = Bench;

TEST_F(ReceiveFetchTest, OnlyTheFirstMessageWaitsForItsWqe) {
    auto [a, b] = connected();
    for (int request = 0; request < 100; ++request) {
        b.post_receive({});
    }
    for (int request = 0; request < 100; ++request) {
        EXPECT_EQ(a.run({Opcode::send}), Syndrome::none);
    }
    EXPECT_EQ(count("receive_stall"), 1U);
    EXPECT_LT(count("receive_wqe_fetch"), 20U);
}

TEST_F(ReceiveFetchTest, AnSrqFollowsItsLinksAndReportsItsLimit) {
    FlatMemory& memory = host(1).memory;
    const SrqContext srq{memory.allocate(256), memory.allocate(4), 3, 5, Host::pd};
    host(1).firmware.sw2hw_srq(9, srq);
    const std::array<std::uint16_t, 5> slots{0, 1, 5, 2, 7};
    const Buffer target = host(1).buffer(4);
    for (std::size_t index = 0; index < 4; ++index) {
        const BusAddress wqe = srq.ring + std::uint64_t{slots.at(index)} * 32;
        memory.store(wqe + 2, mlx4::Be16(slots.at(index + 1)));
        memory.store(wqe + 16, mlx4::DataSegment{mlx4::Be32(1), mlx4::Be32(target.key),
                                                 mlx4::Be64(target.address + index)});
    }
    memory.store(srq.doorbell_record, mlx4::ReceiveRecord::of(4));
    host(1).firmware.arm_srq(9, 2);

    for (std::uint8_t index = 0; index < 4; ++index) {
        Qp& b = host(1).make_qp(Service::rc, [](QpContext& context) { context.srqn = 9; });
        connect(host(0).make_qp(), b).a.post(inline_send({index}));
        EXPECT_EQ(b.receive_cq->wait().wqe_index.get(), slots.at(index));
        EXPECT_EQ(host(1).take_event_types(),
                  std::vector(index == 2 ? 1 : 0, mlx4::EventType::srq_limit_reached));
    }
    EXPECT_EQ(host(1).contents(target), (Bytes{0, 1, 2, 3}));
    host(1).qps.back().move_to(QpState::error);
    EXPECT_THAT(host(1).take_event_types(), testing::ElementsAre(mlx4::EventType::last_wqe_reached));
}

}  // namespace
}  // namespace hcasim::model::test
