// Every operation of every service, and the table of errors.
#include <gmock/gmock.h>

#include "hcasim/ib/gid.h"
#include "hcasim/ib/headers.h"
#include "test/model/bench.h"

namespace hcasim::model::test {
namespace {

using mlx4::EventType;
using testing::ElementsAre;
using testing::IsEmpty;

using Rc = Bench;

TEST_F(Rc, InlineSendArrivesAndCompletesAtBothEnds) {
    auto [a, b] = connected();
    const Buffer target = host(1).buffer(100);
    b.post_receive({target});
    a.post_blueflame(inline_send(pattern(100)));

    const mlx4::Cqe received = b.receive_cq->wait();
    EXPECT_EQ(host(1).contents(target), pattern(100));
    EXPECT_EQ(received.qpn(), b.number);
    EXPECT_EQ(received.byte_count.get(), 100U);
    EXPECT_EQ(received.owner_opcode, 0x01);
    EXPECT_EQ(received.source_lid.get(), host(0).lid);
    EXPECT_EQ(a.send_cq->wait().owner_opcode, 0x4a);
}

TEST_F(Rc, SendIsGatheredSegmentedAndScattered) {
    auto [a, b] = connected();
    const Buffer source = host(0).buffer_with(pattern(9001));
    const Buffer target = host(1).buffer(9001);
    b.post_receive({target.part(0, 1), target.part(1, 0), target.part(1, 5000), target.part(5001, 4000)});
    WorkRequest request{Opcode::send_immediate,
                        {source.part(0, 3000), source.part(3000, 7), source.part(3007, 5994)}};
    request.immediate = 0x01020304;

    EXPECT_EQ(a.run(request), Syndrome::none);
    const mlx4::Cqe received = b.receive_cq->wait();
    EXPECT_EQ(host(1).contents(target), pattern(9001));
    EXPECT_EQ(received.byte_count.get(), 9001U);
    EXPECT_EQ(received.immediate.get(), 0x01020304U);
    EXPECT_EQ(count("wire", 0), 5U);
}

TEST_F(Rc, WriteTakesAReceiveOnlyWithAnImmediate) {
    auto [a, b] = connected();
    const Buffer source = host(0).buffer_with(pattern(5000));
    const Buffer target = host(1).buffer(5000);
    b.post_receive({});
    EXPECT_EQ(a.run({Opcode::write, {source}, target}), Syndrome::none);
    EXPECT_EQ(host(1).contents(target), pattern(5000));
    EXPECT_FALSE(b.receive_cq->poll());

    EXPECT_EQ(a.run({Opcode::write_immediate, {source}, target, {}, {}, 77}), Syndrome::none);
    const mlx4::Cqe received = b.receive_cq->wait();
    EXPECT_EQ(received.owner_opcode, 0x00);
    EXPECT_EQ(received.immediate.get(), 77U);
    EXPECT_EQ(received.byte_count.get(), 5000U);
}

TEST_F(Rc, ReadBringsTheBytesBack) {
    auto [a, b] = connected();
    const Buffer local = host(0).buffer(7000);
    a.post({Opcode::read, {local.part(0, 10), local.part(10, 6990)}, host(1).buffer_with(pattern(7000))});
    EXPECT_EQ(a.send_cq->wait().byte_count.get(), 7000U);
    EXPECT_EQ(host(0).contents(local), pattern(7000));
}

TEST_F(Rc, EmptyMessagesNeedNoKey) {
    auto [a, b] = connected();
    EXPECT_EQ(a.run({Opcode::write}), Syndrome::none);
    EXPECT_EQ(a.run({Opcode::read}), Syndrome::none);
}

TEST_F(Rc, AtomicsReturnTheOriginal) {
    auto [a, b] = connected();
    const Buffer result = host(0).buffer(8);
    const Buffer word = host(1).buffer_with(bytes_of(std::uint64_t{40}));
    const auto run = [&, &a = a](Opcode opcode, std::uint64_t operand, std::uint64_t compare) {
        EXPECT_EQ(a.run(atomic(opcode, result, word, operand, compare)), Syndrome::none);
        return host(0).memory.load<std::uint64_t>(result.address);
    };
    EXPECT_EQ(run(Opcode::fetch_add, 2, 0), 40U);
    EXPECT_EQ(run(Opcode::compare_swap, 7, 41), 42U);
    EXPECT_EQ(run(Opcode::compare_swap, 9, 42), 42U);
    EXPECT_EQ(host(1).memory.load<std::uint64_t>(word.address), 9U);
}

TEST_F(Rc, FenceWaitsForAnEarlierRead) {
    auto [a, b] = connected();
    const Buffer relay = host(0).buffer(64);
    const Buffer source = host(1).buffer_with(pattern(64));
    for (const bool fenced : {false, true}) {
        const Buffer target = host(1).buffer(64);
        host(0).memory.put(relay.address, Bytes(64));
        WorkRequest write{Opcode::write, {relay}, target};
        write.fenced = fenced;
        a.post({Opcode::read, {relay}, source});
        a.post(write);
        run_for(20us);
        EXPECT_EQ(host(1).contents(target), fenced ? pattern(64) : Bytes(64));
    }
}

TEST_F(Rc, UnsignalledSendsLeaveNoCqe) {
    auto [a, b] = connected();
    a.post({Opcode::write, {}, {}, {}, {}, 0, 0});
    a.post({Opcode::nop});
    EXPECT_EQ(a.send_cq->wait().wqe_index.get(), 1);
}

TEST_F(Rc, SendIsRepeatedUntilAReceiveIsPosted) {
    auto [a, b] = connected();
    a.post(inline_send({1}));
    a.post(inline_send({2}));
    run_for(200us);
    EXPECT_GT(count("rnr_timer"), 7U);
    const Buffer target = host(1).buffer(2);
    b.post_receive({target.part(0, 1)});
    b.post_receive({target.part(1, 1)});
    EXPECT_EQ(a.send_cq->wait().syndrome, Syndrome::none);
    EXPECT_EQ(a.send_cq->wait().syndrome, Syndrome::none);
    EXPECT_EQ(host(1).contents(target), (Bytes{1, 2}));
}

TEST_F(Rc, RnrRetriesRunOut) {
    Qp& a = host(0).make_qp();
    Qp& b = host(1).make_qp();
    a.attributes.rnr_retry = 2;
    b.attributes.min_rnr_timer = 14;
    connect(a, b);
    EXPECT_EQ(a.run(inline_send({1})), Syndrome::rnr_retry_exceeded);
    EXPECT_NEAR(to_ns(now()), to_ns(2 * 1280us), 10'000);
    EXPECT_EQ(b.state(), QpState::rts);
}

TEST_F(Rc, SilenceEndsInRetryExceededAndAFlush) {
    Qp& a = host(0).make_qp();
    Qp& b = host(1).make_qp();
    aim(a, b);
    a.activate();
    b.move_to(QpState::init);
    a.post_receive({});
    a.post(inline_send({1}));
    a.post({Opcode::write, {}, {}, {}, {}, 0, 0});

    const mlx4::Cqe failed = a.send_cq->wait();
    EXPECT_EQ(failed.syndrome, Syndrome::retry_exceeded);
    EXPECT_EQ(failed.vendor_syndrome, 0x81);
    EXPECT_NEAR(to_ns(now()), to_ns(8 * 1024 * 4096ns), 10'000);
    EXPECT_EQ(count("drop_qp_not_ready"), 16U);
    EXPECT_EQ(a.send_cq->wait().syndrome, Syndrome::flushed);
    EXPECT_EQ(a.receive_cq->wait().syndrome, Syndrome::flushed);

    a.post_receive({});
    EXPECT_EQ(a.receive_cq->wait().syndrome, Syndrome::flushed);
    EXPECT_EQ(a.run({Opcode::write}), Syndrome::flushed);
    run_for(10us);
    EXPECT_EQ(cluster().next_event(), never);
}

TEST_F(Rc, AFailedQpFlushesWhatHostSoftwarePostsLaterAndLeavesItsRecordAloneOnceItIsGone) {
    Qp& a = connected().a;
    a.move_to(QpState::error);
    cluster().schedule(1ms, [&] { a.post_receive({}); });
    cluster().run_until(1ms + 2us);
    EXPECT_EQ(a.receive_cq->poll().value_or(mlx4::Cqe{}).syndrome, Syndrome::flushed);

    host(0).firmware.destroy_qp(a.number);
    const std::size_t accesses = host(0).memory.accesses;
    run_for(1ms);
    EXPECT_EQ(host(0).memory.accesses, accesses);
}

TEST_F(Rc, APeerThatComesUpLateIsReachedByGoingBack) {
    Qp& a = host(0).make_qp();
    Qp& b = host(1).make_qp();
    aim(a, b);
    aim(b, a);
    a.activate();
    b.move_to(QpState::init);
    const Buffer target = host(1).buffer(100'000);
    a.post({Opcode::write, {host(0).buffer_with(pattern(100'000))}, target});
    run_for(10us);
    b.move_to(QpState::rtr);
    EXPECT_EQ(a.send_cq->wait().syndrome, Syndrome::none);
    EXPECT_EQ(count("ack_timeout"), 0U);
    EXPECT_EQ(host(1).contents(target), pattern(100'000));
    EXPECT_THAT(host(1).take_event_types(), ElementsAre(EventType::communication_established));
}

TEST_F(Rc, ABadLocalKeyFailsInOrderAndSparesThePeer) {
    auto [a, b] = connected();
    const Buffer source = host(0).buffer(64);
    const Buffer target = host(1).buffer(128);
    a.post({Opcode::write, {source}, target});
    a.post({Opcode::write, {source.part(1, 64)}, target});
    a.post({Opcode::write, {source}, target});
    for (const Syndrome expected : {Syndrome::none, Syndrome::local_protection, Syndrome::flushed}) {
        EXPECT_EQ(a.send_cq->wait().syndrome, expected);
    }
    EXPECT_EQ(count("wire", 0), 1U);
    EXPECT_EQ(b.state(), QpState::rts);
}

TEST_F(Rc, MemoryThatIsNotBackedFailsTheRequest) {
    MptEntry entry;
    entry.key = host(0).new_key();
    entry.pd = Host::pd;
    entry.length = 64;
    entry.base = std::uint64_t{1} << 40;
    host(0).firmware.sw2hw_mpt(entry);
    EXPECT_EQ(connected().a.run({Opcode::write, {{0, 64, entry.key}}, host(1).buffer(64)}),
              Syndrome::local_protection);
}

TEST_F(Rc, ReadNeedsAWritableLocalBuffer) {
    EXPECT_EQ(connected().a.run({Opcode::read, {host(0).buffer(8, 0)}, host(1).buffer(8)}),
              Syndrome::local_protection);
}

TEST_F(Rc, RemoteAccessErrorsRaiseAnEventAtThePeer) {
    const Buffer local = host(0).buffer(8);
    const Buffer closed = host(1).buffer(8, access::local_write);
    const Buffer open = host(1).buffer(8);
    for (const WorkRequest& request :
         {WorkRequest{Opcode::write, {local}, closed}, WorkRequest{Opcode::read, {local}, closed},
          atomic(Opcode::fetch_add, local, closed, 1), WorkRequest{Opcode::write, {local}, open.part(1, 8)},
          WorkRequest{Opcode::write, {local}, {open.address, 8, open.key + 1}}}) {
        auto [a, b] = connected();
        EXPECT_EQ(a.run(request), Syndrome::remote_access);
        EXPECT_EQ(b.state(), QpState::error);
        EXPECT_THAT(host(1).take_event_types(), ElementsAre(EventType::qp_access_error));
    }
}

TEST_F(Rc, AReadBeforeAFailingWriteStillSucceeds) {
    auto [a, b] = connected();
    const Buffer local = host(0).buffer(20'000);
    a.post({Opcode::read, {local}, host(1).buffer(20'000)});
    a.post({Opcode::write, {local.part(0, 8)}, {}});
    EXPECT_EQ(a.send_cq->wait().syndrome, Syndrome::none);
    EXPECT_EQ(a.send_cq->wait().syndrome, Syndrome::remote_access);
}

TEST_F(Rc, ErrorsThatTookAReceiveCompleteIt) {
    const Buffer local = host(0).buffer(8);
    const auto check = [&](const WorkRequest& request, Buffer receive, Syndrome requester,
                           Syndrome responder) {
        auto [a, b] = connected();
        b.post_receive({receive});
        EXPECT_EQ(a.run(request), requester);
        EXPECT_EQ(b.receive_cq->wait().syndrome, responder);
        EXPECT_EQ(b.state(), QpState::error);
        EXPECT_THAT(host(1).take_event_types(), IsEmpty());
    };
    check({Opcode::send, {local}}, host(1).buffer(7), Syndrome::remote_invalid_request,
          Syndrome::local_length);
    check({Opcode::send, {local}}, host(1).buffer(8, 0), Syndrome::remote_operation,
          Syndrome::local_protection);
    check({Opcode::write_immediate, {local}}, {}, Syndrome::remote_access, Syndrome::local_access);
}

TEST_F(Rc, AMisalignedAtomicIsAnInvalidRequest) {
    EXPECT_EQ(
        connected().a.run(atomic(Opcode::fetch_add, host(0).buffer(8), host(1).buffer(16).part(4, 8), 1)),
        Syndrome::remote_invalid_request);
    EXPECT_THAT(host(1).take_event_types(), ElementsAre(EventType::qp_invalid_request));
}

TEST_F(Rc, MoreReadsThanTheResponderAllowsAreInvalid) {
    Qp& b = host(1).make_qp();
    b.attributes.max_dest_rd_atomic = 1;
    Qp& a = connect(host(0).make_qp(), b).a;
    const WorkRequest read{Opcode::read, {host(0).buffer(8)}, host(1).buffer(8)};
    a.post(read);
    a.post(read);
    EXPECT_EQ(a.send_cq->wait().syndrome, Syndrome::none);
    EXPECT_EQ(a.send_cq->wait().syndrome, Syndrome::remote_invalid_request);
}

using Uc = Bench;

TEST_F(Uc, DropsAMessageThatFindsNoReceiveAndTakesTheNext) {
    auto [a, b] = connected(Service::uc);
    EXPECT_EQ(a.run({Opcode::send, {host(0).buffer(5000)}}), Syndrome::none);
    run_for(10us);
    const Buffer target = host(1).buffer(5000);
    b.post_receive({target});
    EXPECT_EQ(a.run({Opcode::send, {host(0).buffer_with(pattern(5000))}}), Syndrome::none);
    EXPECT_EQ(b.receive_cq->wait().byte_count.get(), 5000U);
    EXPECT_EQ(host(1).contents(target), pattern(5000));
    EXPECT_EQ(count("wire", 1), 0U);
}

TEST_F(Uc, ASendErrorStopsOnlyTheSendQueue) {
    auto [a, b] = connected(Service::uc);
    EXPECT_EQ(a.run({Opcode::read}), Syndrome::local_qp_operation);
    EXPECT_EQ(a.state(), QpState::sqe);
    EXPECT_EQ(a.run({Opcode::write}), Syndrome::flushed);
    a.post_receive({});
    b.post({Opcode::send});
    EXPECT_EQ(a.receive_cq->wait().syndrome, Syndrome::none);
    a.move_to(QpState::rts);
    EXPECT_EQ(a.run({Opcode::write}), Syndrome::none);
}

class Ud : public Bench {
protected:
    static WorkRequest datagram(std::uint16_t lid, std::uint32_t qpn, std::uint32_t qkey,
                                const Gid* gid = nullptr) {
        mlx4::DatagramSegment segment{};
        segment.path.port_pd.set(Host::pd);
        segment.path.dlid.set(lid);
        segment.path.grh_path_bits = gid != nullptr ? mlx4::AddressVector::grh_flag : 0;
        segment.path.dgid = gid != nullptr ? *gid : Gid{};
        segment.remote_qpn.set(qpn);
        segment.qkey.set(qkey);
        return {Opcode::send, {}, {}, pattern(100), bytes_of(segment)};
    }

    const Gid gid{0xff, 0x12, 3};
};

TEST_F(Ud, PayloadFollowsTheRoomForAGrh) {
    auto [a, b] = connected(Service::ud);
    const Gid own = ib::link_local_gid(host(1).firmware.query_port().port_guid);
    for (const bool global : {false, true}) {
        const Buffer target = host(1).buffer(140);
        b.post_receive({target});
        EXPECT_EQ(a.run(datagram(host(1).lid, b.number, 0x1111, global ? &own : nullptr)), Syndrome::none);
        const mlx4::Cqe received = b.receive_cq->wait();
        EXPECT_EQ(received.byte_count.get(), 140U);
        EXPECT_EQ(received.grh_path_qpn.get(), (global ? mlx4::Cqe::grh_flag : 0) | a.number);
        EXPECT_EQ(host(1).contents(target.part(40, 100)), pattern(100));
        EXPECT_EQ(host(1).contents(target.part(24, 16)), global ? bytes_of(own) : Bytes(16));
    }
}

TEST_F(Ud, AWrongQkeyIsDroppedAndAShortReceiveFails) {
    auto [a, b] = connected(Service::ud);
    b.post_receive({host(1).buffer(139)});
    a.post(datagram(host(1).lid, b.number, 0x2222));
    run_for(10us);
    EXPECT_EQ(host(1).firmware.query_port().counters.qkey_violations, 1U);
    a.post(datagram(host(1).lid, b.number, 0x80000000));
    EXPECT_EQ(b.receive_cq->wait().syndrome, Syndrome::local_length);
}

TEST_F(Ud, MulticastReachesEveryMemberAndNobodyElse) {
    nodes = 3;
    std::vector<Qp*> qps;
    for (const int index : {0, 1, 1, 2, 2}) {
        qps.push_back(&host(index).make_qp(Service::ud));
        qps.back()->activate();
        qps.back()->post_receive({host(index).buffer(140)});
        host(index).firmware.attach_multicast(qps.back()->number, gid);
    }
    EXPECT_TRUE(host(2).firmware.detach_multicast(qps.back()->number, gid));
    qps[0]->post(datagram(0xc001, ib::multicast_qpn, 0x1111, &gid));
    run_for(20us);
    for (Qp* qp : qps) {
        EXPECT_EQ(qp->receive_cq->poll().has_value(), qp != qps.back());
    }
}

}  // namespace
}  // namespace hcasim::model::test
