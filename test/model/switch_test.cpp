#include "model/fabric/link_rate.h"
#include "test/model/bench.h"

namespace hcasim::model::test {
namespace {

using Fabric = Bench;

TEST_F(Fabric, SendersShareAReceiversLinkFairlyAndFillIt) {
    nodes = 9;
    traced = false;
    const Buffer target = host(0).buffer(8192);
    std::vector<Qp*> senders;
    for (int node = 1; node < nodes; ++node) {
        senders.push_back(&connect(host(node).make_qp(), host(0).make_qp()).a);
        const Buffer source = host(node).buffer(8192);
        for (int request = 0; request < 100; ++request) {
            senders.back()->post({Opcode::write, {source}, target});
        }
    }
    run_for(1ms);
    const double share = 4e6 * 0.955 / 8192 / 8;
    for (Qp* qp : senders) {
        EXPECT_NEAR(qp->host->firmware.query_cq(qp->send_cq->number).produced, share, 1.5);
    }
}

TEST_F(Fabric, CreditsLimitALongCable) {
    traced = false;
    parameters.link.cable_latency = 50us;
    const Time each =
        stream({&connected().a}, {Opcode::write, {host(0).buffer(2048)}, host(1).buffer(2048)}, 300);
    EXPECT_NEAR(to_ns(each), 100'000.0 / 15, 200) << "fifteen packets fill the buffer, once a round trip";
}

TEST_F(Fabric, TheSwitchCutsThrough) {
    latency(connected().a, {Opcode::write, {host(0).buffer(2048)}, host(1).buffer(2048)});
    const Recorded hop = stages("switch").front();
    EXPECT_EQ(hop.ended - hop.queued, parameters.link.cable_latency + parameters.link.switch_latency);
}

TEST_F(Fabric, APacketForNobodyIsDropped) {
    Qp& a = host(0).make_qp(Service::uc);
    a.attributes.path.dlid = 1;
    a.activate();
    EXPECT_EQ(a.run({Opcode::send, {host(0).buffer(100'000)}}), Syndrome::none);
    EXPECT_EQ(count("drop_unknown_lid"), 49U);
}

TEST_F(Fabric, RatesFollowFromLanesAndLineCode) {
    EXPECT_DOUBLE_EQ(link_rate(parameters.link).data_rate, 4e9);
    parameters.link.rate = "fdr";
    EXPECT_NEAR(link_rate(parameters.link).data_rate * 8, 54.55e9, 1e7);
    EXPECT_EQ(host(0).firmware.query_port().active_speed, 16);
}

}  // namespace
}  // namespace hcasim::model::test
