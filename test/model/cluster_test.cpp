// The promises that the time keeper and the trace rely on, and a random workload that tries to break them.
#include <sys/mman.h>

#include <random>

#include "test/model/bench.h"

namespace hcasim::model::test {
namespace {

using ClusterTest = Bench;

TEST_F(ClusterTest, RunsActionsInOrderUpToAndIncludingTheLimit) {
    std::string order;
    cluster().schedule(20ns, [&] { order += 'b'; });
    cluster().schedule(20ns, [&] { order += 'c'; });
    cluster().schedule(10ns, [&] { order += 'a'; });
    cluster().schedule(21ns, [&] { order += 'd'; });
    cluster().run_until(20ns);
    EXPECT_EQ(order, "abc");
    EXPECT_EQ(cluster().next_event(), 21ns);
    cluster().run_until(1us);
    EXPECT_EQ(now(), 1us);
    EXPECT_EQ(cluster().next_event(), never);
}

TEST_F(ClusterTest, PausesAtAnEventAndPassesOnExceptions) {
    cluster().schedule(Time{}, [&] { cluster().pause(); });
    cluster().schedule(5ns, [] { throw std::out_of_range("from an action"); });
    cluster().schedule(7ns, [&] { cluster().pause(); });
    cluster().run_until(1us);
    EXPECT_EQ(now(), Time{});
    EXPECT_THROW(cluster().run_until(1us), std::out_of_range);
    cluster().run_until(never);
    EXPECT_EQ(now(), 7ns);
}

TEST_F(ClusterTest, ACableJoinsOnlyTwoNodes) {
    parameters.link.topology = "cable";
    nodes = 3;
    EXPECT_THROW(cluster(), std::invalid_argument);
}

TEST_F(ClusterTest, ACableNeedsNoSwitch) {
    parameters.link.topology = "cable";
    EXPECT_EQ(connected().a.run({Opcode::write}), Syndrome::none);
    EXPECT_EQ(count("switch"), 0U);
}

TEST_F(ClusterTest, AnAdapterLoopsBackToItself) {
    Qp& a = connect(host(0).make_qp(), host(0).make_qp()).a;
    const Buffer target = host(0).buffer(100'000);
    EXPECT_EQ(a.run({Opcode::write, {host(0).buffer_with(pattern(100'000))}, target}), Syndrome::none);
    EXPECT_EQ(host(0).contents(target), pattern(100'000));
    EXPECT_EQ(count("wire"), 0U);
}

TEST_F(ClusterTest, TwoAdaptersOfANodeMeetAtTheSwitch) {
    parameters.host.adapters = 2;
    EXPECT_EQ(connected().a.run({Opcode::write}), Syndrome::none);
    EXPECT_EQ(&host(0).memory, &host(1).memory);
    EXPECT_EQ(count("switch"), 2U);
    EXPECT_GT(host(0).lid, 1);
    EXPECT_NE(host(1).lid, host(2).lid);
}

TEST_F(ClusterTest, TheStagesOfARequestChainFromPostToCompletion) {
    auto [a, b] = connected();
    const Buffer local = host(0).buffer(5000);
    const Buffer remote = host(1).buffer(5000);
    for (const WorkRequest& request :
         {inline_send({1, 2}), WorkRequest{Opcode::send, {local}},
          WorkRequest{Opcode::write, {local}, remote}, WorkRequest{Opcode::read, {local}, remote},
          atomic(Opcode::fetch_add, local.part(0, 8), remote, 1)}) {
        for (const bool blueflame : {false, true}) {
            run_for(10us);
            b.post_receive({remote});
            const Time posted = now();
            blueflame ? a.post_blueflame(request) : a.post(request);
            a.send_cq->wait();
            Time reached = now();
            for (bool linked = true; linked && reached > posted;) {
                const auto earlier =
                    std::find_if(probes.begin(), probes.end(), [&, &a = a](const Probe& probe) {
                        return probe.request == a.send_id(a.sends - 1) && probe.ended == reached &&
                               probe.queued < reached;
                    });
                linked = earlier != probes.end();
                reached = linked ? earlier->queued : reached;
            }
            EXPECT_EQ(reached, posted) << "request " << a.sends - 1;
        }
    }
    const Recorded received = stages("cqe_write", 1).front();
    EXPECT_EQ(received.request, request_id(host(1).lid, WorkQueue::receive, b.number, 0));
    EXPECT_EQ(received.cause, a.send_id(0));
    EXPECT_EQ(received.data.size(), sizeof(mlx4::Cqe));
}

class RandomWork : public Bench {
protected:
    std::uint32_t below(std::uint32_t limit) { return random() % limit; }

    // A request of any kind and shape, between buffers of its own, which must be equal afterwards.
    std::pair<Buffer, Buffer> post_random(Qp& from, Qp& to) {
        const std::uint32_t size = below(4) == 0 ? below(12'000) : below(200);
        const Opcode opcode = std::array{Opcode::send, Opcode::write, Opcode::read}[below(3)];
        const Buffer local = from.host->buffer_with(pattern(size, random()));
        const Buffer remote = to.host->buffer_with(pattern(size, random()));
        const std::uint32_t cut = below(size + 1);
        if (opcode == Opcode::send) {
            to.post_receive({remote.part(0, size - cut), remote.part(size - cut, cut)});
        }
        const WorkRequest request{opcode, {local.part(0, cut), local.part(cut, size - cut)}, remote};
        below(2) == 0 ? from.post(request) : from.post_blueflame(request);
        return {local, remote};
    }

    std::mt19937 random{1};
};

TEST_F(RandomWork, NothingReachesAHostSoonerThanPromised) {
    EXPECT_GE(cluster().lookahead(), 200ns);
    auto [a, b] = connected();
    std::array<Time, 2> promised{};
    std::size_t writes = 0;
    for (int index = 0; index < 2; ++index) {
        const auto check = [&, index] {
            ++writes;
            EXPECT_GE(now(), promised.at(index));
        };
        host(index).memory.on_write = check;
        host(index).node.on_interrupt(0, [check](int /*vector*/) { check(); });
    }
    for (int round = 0; round < 5000; ++round) {
        Time cause = cluster().next_event();
        if (round % 50 == 0) {
            round % 100 == 0 ? post_random(a, b) : post_random(b, a);
            ++a.send_cq->sequence;
            a.send_cq->arm();
            host(0).take_events();
            cause = now();
        }
        for (int index = 0; index < 2; ++index) {
            promised.at(index) = std::min(host(index).node.next_arrival(), cause + cluster().lookahead());
        }
        run_for(below(400) * 1ns);
    }
    EXPECT_GT(writes, 400U);
}

TEST_F(RandomWork, EveryByteArrivesAndEveryRequestCompletesOnceInOrder) {
    traced = false;
    parameters.hca.context_cache = 2;
    parameters.pcie.read_tags = 3;
    parameters.link.receive_buffer = 8192;
    std::vector<Pair> pairs;
    for (int index = 0; index < 3; ++index) {
        const Pair pair = connected();
        pairs.push_back(pair);
        pairs.push_back({pair.b, pair.a});
    }
    std::vector<std::tuple<Pair, Buffer, Buffer>> posted;
    for (int request = 0; request < 600; ++request) {
        const Pair pair = pairs[below(pairs.size())];
        const auto [local, remote] = post_random(pair.a, pair.b);
        posted.emplace_back(pair, local, remote);
        run_for(below(300) * 1ns);
    }
    run_for(5ms);
    for (const auto& [pair, local, remote] : posted) {
        const mlx4::Cqe entry = pair.a.send_cq->wait();
        ASSERT_EQ(entry.syndrome, Syndrome::none);
        ASSERT_EQ(entry.wqe_index.get(), pair.a.send_cq->consumed - 1);
        ASSERT_EQ(pair.a.host->contents(local), pair.b.host->contents(remote));
    }
    for (const Pair& pair : pairs) {
        EXPECT_FALSE(pair.a.send_cq->poll());
    }
}

TEST_F(RandomWork, NeitherTracingNorSlicingChangesATime) {
    const auto fingerprint = [&](bool with_probes, Time slice) {
        traced = with_probes;
        auto [a, b] = connected();
        std::uint64_t hash = 0;
        host(0).memory.on_write = host(1).memory.on_write = [&] { hash = hash * 31 + now().count(); };
        for (int round = 0; round < 100; ++round) {
            post_random(a, b);
            post_random(b, a);
            for (Time run{}; run < 1us; run += slice) {
                run_for(slice);
            }
        }
        return hash;
    };
    // A process can build only one cluster, so the first run is a child's.
    auto* shared = static_cast<std::uint64_t*>(
        mmap(nullptr, sizeof(std::uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    EXPECT_EXIT((*shared = fingerprint(false, 1us), _exit(0)), testing::ExitedWithCode(0), "");
    EXPECT_NE(*shared, 0U);
    EXPECT_EQ(fingerprint(true, 8ns), *shared);
    munmap(shared, sizeof *shared);
}

TEST_F(RandomWork, ObjectsCanGoAtAnyMoment) {
    traced = false;
    for (int round = 0; round < 200; ++round) {
        auto [a, b] = connected();
        const auto [local, remote] = post_random(a, b);
        post_random(a, b);
        post_random(b, a);
        run_for(below(4000) * 1ns);

        Qp& victim = below(2) == 0 ? a : b;
        Firmware& firmware = victim.host->firmware;
        const Buffer& region = &victim == &a ? local : remote;
        firmware.hw2sw_mpt(region.key);
        const Bytes before = victim.host->contents(region);
        run_for(below(2) * 300ns);
        victim.move_to(below(2) == 0 ? QpState::reset : QpState::error);
        run_for(below(2) * 300ns);
        firmware.destroy_qp(victim.number);
        firmware.hw2sw_cq(victim.send_cq->number);
        while (victim.send_cq->poll() || victim.receive_cq->poll()) {
        }

        run_for(100ms);
        ASSERT_EQ(cluster().next_event(), never);
        ASSERT_FALSE(victim.send_cq->poll() || victim.receive_cq->poll());
        ASSERT_EQ(victim.host->contents(region), before);
        for (int index = 0; index < 2; ++index) {
            host(index).take_events();
        }
    }
    EXPECT_EQ(connected().a.run({Opcode::write, {host(0).buffer(60'000)}, host(1).buffer(60'000)}),
              Syndrome::none);
}

TEST_F(RandomWork, ScribblingOnRingsRecordsAndDoorbellsHarmsNobodyElse) {
    traced = false;
    const Pair bystander = connected();
    for (int round = 0; round < 60; ++round) {
        const auto other_uar = [](QpContext& context) { context.uar = Host::uar + 1; };
        const auto service = static_cast<Service>(below(3));
        Qp& a = host(0).make_qp(service, other_uar);
        Qp& b = host(1).make_qp(service, other_uar);
        a.attributes.rnr_retry = b.attributes.rnr_retry = 1;
        connect(a, b);
        for (Qp* qp : {&a, &b}) {
            FlatMemory& memory = qp->host->memory;
            memory.put(qp->context.receive_ring.address, pattern(1 << 14, random()));
            memory.store(qp->context.doorbell_record, mlx4::ReceiveRecord::of(below(2000)));
            memory.put(qp->send_cq->context.doorbell_record, pattern(8, random()));
            for (int request = 0; request < 4; ++request) {
                Bytes wqe = encode_wqe(inline_send(pattern(100)));
                wqe[below(24)] = static_cast<std::uint8_t>(random());
                qp->enqueue(below(3) == 0 ? pattern(256, random()) : wqe);
            }
            qp->ring_doorbell();
            qp->host->mmio(mlx4::blueflame_offset(Host::uar + 1) + below(4096),
                           pattern(below(300), random()));
            qp->host->mmio(mlx4::uar_offset(Host::uar + 1) + std::uint64_t{below(16)} * 4,
                           pattern(below(9), random()));
        }
        run_for(100ms);
        ASSERT_EQ(cluster().next_event(), never);
    }
    EXPECT_EQ(bystander.a.run({Opcode::write}), Syndrome::none);
}

}  // namespace
}  // namespace hcasim::model::test
