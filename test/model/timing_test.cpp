// The mechanisms that published measurements of the card show. The bench has no CPU costs.
#include "test/model/bench.h"

namespace hcasim::model::test {
namespace {

class Timing : public Bench {
protected:
    WorkRequest transfer(Opcode opcode, std::uint32_t size) {
        return {opcode, {host(0).buffer(size)}, host(1).buffer(size)};
    }
    double write_latency(std::uint32_t size) {
        return to_ns(latency(connected().a, transfer(Opcode::write, size)));
    }
    double interval(const WorkRequest& request, int qps = 1, int count = 400) {
        std::vector<Qp*> senders(qps);
        std::generate(senders.begin(), senders.end(), [&] { return &connected().a; });
        const double result = to_ns(stream(senders, request, count));
        run_for(10ms);
        return result;
    }
};

TEST_F(Timing, EachDmaReadOnTheSendersPathCostsARoundTrip) {
    Qp& a = connected().a;
    const WorkRequest inlined{Opcode::write, {}, host(1).buffer(2), {1, 2}};
    const auto reads = [&] { return count("read_tlps", 0); };

    const Time blueflame = latency(a, inlined, true);
    EXPECT_EQ(reads(), 0U);
    const Time doorbell = latency(a, inlined);
    EXPECT_EQ(reads(), 1U);
    EXPECT_EQ(count("wqe_fetch"), 1U);
    const Time gathered = latency(a, transfer(Opcode::write, 2));
    EXPECT_EQ(reads(), 2U);
    EXPECT_EQ(count("gather"), 1U);

    EXPECT_NEAR(to_ns(doorbell - blueflame), 305, 45);
    EXPECT_GT(gathered - doorbell, 250ns);
}

TEST_F(Timing, LatencyIsSteeperBelowOneMtuThanAbove) {
    const double below = (write_latency(2048) - write_latency(1024)) / 1024;
    const double above = (write_latency(65536) - write_latency(32768)) / 32768;
    EXPECT_NEAR(below / above, 2.7, 0.4);
}

TEST_F(Timing, BandwidthLevelsOffJustUnderTheLinksRate) {
    traced = false;
    const double share = 65536 / interval(transfer(Opcode::write, 65536), 1, 40) / 4;
    EXPECT_GT(share, 0.93);
    EXPECT_LT(share, 0.99);
}

TEST_F(Timing, ASlowerPcieLinkBecomesTheLimit) {
    traced = false;
    parameters.pcie.generation = 2;
    EXPECT_NEAR(65536 / interval(transfer(Opcode::write, 65536), 1, 40),
                4 * parameters.pcie.efficiency * 256 / 280, 0.03);
}

TEST_F(Timing, AtomicsGoOneAtATimeWhateverTheQp) {
    traced = false;
    const WorkRequest add = atomic(Opcode::fetch_add, host(0).buffer(8), host(1).buffer(8), 1);
    const double one = interval(add);
    EXPECT_NEAR(1000 / one, 2.7, 0.4);
    EXPECT_NEAR(interval(add, 4), one, one * 0.02);
}

TEST_F(Timing, MessageRateGrowsWithProcessingUnits) {
    traced = false;
    const WorkRequest write = transfer(Opcode::write, 2);
    const double one = interval(write);
    EXPECT_NEAR(one / interval(write, 2), 2, 0.2);
    EXPECT_NEAR(one / interval(write, 4), 2.6, 0.6);
}

TEST_F(Timing, TheRateDoesNotDependOnWhichQpsAreBusy) {
    traced = false;
    const WorkRequest write = transfer(Opcode::write, 2);
    const double neighbours = interval(write, 3);
    for (const int spacing : {2, 3, 4}) {
        std::vector<Qp*> busy;
        for (int index = 0; index < 3 * spacing; ++index) {
            if (Qp& qp = connected().a; index % spacing == 0) {
                busy.push_back(&qp);
            }
        }
        EXPECT_NEAR(to_ns(stream(busy, write, 400)), neighbours, neighbours * 0.02) << spacing;
        run_for(10ms);
    }
}

TEST_F(Timing, OneQpsScatterListIsLoadedWhileAnothersPacketDrains) {
    traced = false;
    parameters.hca.read_window = 16;
    parameters.hca.send_quantum = 1;
    const WorkRequest read = transfer(Opcode::read, 1024);
    const double list_ns = parameters.hca.scatter_list * 1e9 / parameters.hca.clock;
    const double drain_ns = 1024 / 4.0;
    EXPECT_NEAR(interval(read), drain_ns + list_ns, 3);
    EXPECT_LT(interval(read, 2), drain_ns + list_ns - 15);
}

TEST_F(Timing, AStoreWaitsOnlyForItsOwnContextsBacklog) {
    const auto latency_behind = [&](std::uint32_t uar) {
        Qp& a = connected().a;
        for (int store = 0; store < 100; ++store) {
            host(0).mmio(mlx4::blueflame_offset(uar), Bytes(64));
        }
        const Time posted = now();
        a.post_blueflame({Opcode::nop});
        a.send_cq->wait();
        const Time taken = now() - posted;
        run_for(10us);
        return taken;
    };
    const Time backlog = 100 * parameters.pcie.combined_line;
    EXPECT_GT(latency_behind(Host::uar), backlog);
    EXPECT_LT(latency_behind(Host::uar + 1), backlog / 4);
}

TEST_F(Timing, TheReadWindowLimitsSmallReads) {
    traced = false;
    Qp& narrow = host(0).make_qp();
    narrow.attributes.max_rd_atomic = 1;
    connect(narrow, host(1).make_qp());
    const WorkRequest read = transfer(Opcode::read, 2);
    const double wide = interval(read);
    EXPECT_NEAR(to_ns(stream({&narrow}, read, 100)) / wide, static_cast<double>(parameters.hca.read_window),
                0.3);
}

TEST_F(Timing, ARemoteSocketAddsItsDistanceToARead) {
    Qp& a = connected().a;
    const Buffer target = host(1).buffer(64);
    const Buffer near = host(0).buffer(64);
    const Buffer far = host(0).buffer(64);
    host(0).memory.remote_from = far.address;
    const Time local = latency(a, {Opcode::write, {near}, target});
    EXPECT_EQ(latency(a, {Opcode::write, {far}, target}) - local, parameters.host.numa_distance);
}

TEST_F(Timing, WithoutWriteCombiningBlueFlameLosesToADoorbell) {
    parameters.pcie.write_combining = false;
    Qp& a = connected().a;
    const WorkRequest write{Opcode::write, {}, host(1).buffer(128), pattern(128)};
    const Time doorbell = latency(a, write);
    EXPECT_NEAR(to_ns(latency(a, write, true) - doorbell), 470, 70);
}

TEST_F(Timing, NoTimeDependsOnAnAddressOrAPsn) {
    const Time first = latency(connected().a, transfer(Opcode::write, 10'000));
    host(0).memory.allocate(4000);
    Qp& a = host(0).make_qp();
    Qp& b = host(1).make_qp();
    a.attributes.send_psn = b.attributes.receive_psn = 12345;
    connect(a, b);
    const WorkRequest shifted{
        Opcode::write, {host(0).buffer(11'000).part(3, 10'000)}, host(1).buffer(11'000).part(777, 10'000)};
    EXPECT_EQ(latency(a, shifted), first);
}

TEST_F(Timing, CacheMissesAreDmaReads) {
    parameters.hca.context_cache = 1;
    parameters.hca.send_context_cache = 1;
    parameters.hca.mtt_cache = 1;
    Qp& a = connected().a;
    const WorkRequest write = transfer(Opcode::write, 8);
    const Time warm = latency(a, write);
    EXPECT_EQ(count("context_fetch") + count("mtt_fetch"), 0U);

    EXPECT_EQ(connected().a.run(transfer(Opcode::write, 8)), Syndrome::none);
    run_for(10us);
    probes.clear();
    const Time posted = now();
    EXPECT_EQ(a.run(write), Syndrome::none);
    EXPECT_EQ(count("send_context_fetch"), 1U);
    EXPECT_EQ(count("wqe_refetch"), 1U);
    EXPECT_EQ(count("context_fetch"), 2U);
    EXPECT_EQ(count("mtt_fetch"), 2U);
    EXPECT_GT(now() - posted, warm + 5 * 250ns);
}

}  // namespace
}  // namespace hcasim::model::test
