#include "test/system/clients/common.h"

namespace hcasim::test {
namespace {

Figures cm_case(const std::string& line) {
    return figures_of(run_hcasim(Command{"run", "--", CM_GUEST} + words_of(line)));
}

Outcome call_listener_at(const std::string& address, const Command& options = {}) {
    return run_pair("'" CM_GUEST "' serve " + address, "'" CM_GUEST "' call {server},{port}", options);
}

TEST(RdmaCm, PairFindsAListenerAtPortZeroOfAnyLocalAddress) {
    for (const char* address : {"0.0.0.0", "127.0.0.1", "::"}) {
        const Outcome outcome = call_listener_at(address);
        EXPECT_EQ(outcome.status, 0) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr("served"));
    }
}

TEST(RdmaCm, ConnectsAndPartsWithinOneNode) {
    for (const std::string address : {"127.0.0.1", "::1", "0.0.0.0", "::"}) {
        EXPECT_NO_THROW(cm_case("call_itself " + address));
    }
}

TEST(RdmaCm, HandshakeCrossesTheWire) {
    const TemporaryDirectory directory;
    const std::string path = directory.file("trace.json");
    const Figures near = figures_of(call_listener_at("::", {"--set", "link.cable_latency=1us"}));
    const Figures far =
        figures_of(call_listener_at("::", {"--set", "link.cable_latency=11us", "--trace", path}));
    // A request and a reply, each through two cables.
    EXPECT_EQ(far.at("handshake_ns") - near.at("handshake_ns"), 4 * 10'000);

    std::vector<int> senders;
    for (const TraceEvent& event : load_trace(path).of_block("link")) {
        if (event.stage == "wire") {
            senders.push_back(event.node);
        }
    }
    senders.resize(4, -1);
    EXPECT_THAT(senders, testing::ElementsAre(1, 0, 1, 1)) << "REQ, REP, RTU, DREQ";
}

TEST(RdmaCm, WiresharkReadsTheHandshake) {
    const TemporaryDirectory directory;
    const std::string path = directory.file("wire.pcap");
    run_pair("rping -s -C 1 -p 7174", "rping -c -a {server} -C 1 -p 7174", {"--pcap", path});
    EXPECT_THAT(
        run_program({"tshark", "-r", path, "-V"}).out,
        testing::ContainsRegex("CM ConnectRequest.*Destination Port: 0x1c06.*Local QPN: 0x0001c8.*"
                               "CM ConnectReply.*Local QPN: 0x000048.*CM ReadyToUse.*CM DisconnectRequest"));
}

TEST(RdmaCm, SendsALostMessageAgain) {
    for (const auto& [lost, wait_ns] : {std::pair<std::string, double>{"1", 6.144e9}, {"2", 4.096e9}}) {
        const Figures figures = figures_of(call_listener_at("::", {"--fault", "drop-nth=" + lost}));
        EXPECT_NEAR(figures.at("handshake_ns"), wait_ns, 1e6) << lost;
    }
}

TEST(RdmaCm, SaysWhyItRejects) {
    EXPECT_EQ(cm_case("rejections"), (Figures{{"no_listener", 8}, {"refused", 28}, {"listener_gone", 28}}));
}

TEST(RdmaCm, RefusesMistakes) {
    EXPECT_EQ(cm_case("errors"), (Figures{{"port_in_use", EADDRNOTAVAIL},
                                          {"foreign_address", EADDRNOTAVAIL},
                                          {"too_much_data", EINVAL},
                                          {"no_event", EAGAIN},
                                          {"no_such_node", ENODEV}}));
}

TEST(RdmaCm, RepeatsARequestThatFoundTheBacklogFull) {
    EXPECT_NEAR(cm_case("full_backlog").at("waited_ms"), 6144, 2);
}

TEST(RdmaCm, MakesHundredsOfConnections) {
    EXPECT_NO_THROW(cm_case("many_connections"));
}

TEST(RdmaCm, SurvivesRandomCommands) {
    for (const std::string seed : {"1", "2", "3"}) {
        EXPECT_GT(cm_case("random_commands " + seed).at("accepted"), 0);
    }
}

class RdmaCmPrograms : public testing::TestWithParam<std::string> {
protected:
    static void expect_success(const std::string& server, const std::string& client,
                               const std::string& text) {
        const Outcome outcome =
            run_pair(server, client, {"--strict", "--expect-traffic", "--profile", GetParam()});
        EXPECT_EQ(outcome.status, 0) << outcome;
        EXPECT_THAT(outcome.out, HasSubstr(text));
        EXPECT_THAT(outcome.err, Not(HasSubstr("hcasim:")));
    }
};

TEST_P(RdmaCmPrograms, Rping) {
    expect_success("rping -s -a ::0 -C 10 -V", "rping -c -a {server} -C 10 -V -v", "rdma-ping-9");
}

TEST_P(RdmaCmPrograms, Ucmatose) {
    expect_success("ucmatose -c 8 -m", "ucmatose -c 8 -m -t 32 -s {server}", "return status 0");
}

TEST_P(RdmaCmPrograms, Udaddy) {
    expect_success("udaddy -c 2", "udaddy -c 2 -s {server}", "return status 0");
}

TEST_P(RdmaCmPrograms, RdmaServer) {
    expect_success("rdma_server", "rdma_client -s {server}", "rdma_client: end 0");
}

TEST_P(RdmaCmPrograms, RdmaXserver) {
    expect_success("rdma_xserver -c x", "rdma_xclient -c x -s {server}", "rdma_xclient: end 0");
}

TEST_P(RdmaCmPrograms, Mckey) {
    const Outcome outcome =
        run_shell("hcasim node 1 -- mckey -m 239.1.2.3 -s & mckey -m 239.1.2.3 && wait $!",
                  {"--strict", "--expect-traffic", "--profile", GetParam()});
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.out, testing::ContainsRegex("data transfers complete.*data transfers complete"));
    EXPECT_THAT(outcome.err, Not(HasSubstr("hcasim:")));
}

TEST_P(RdmaCmPrograms, PerftestMeasuresTheSameAsWithSockets) {
    const Command profile{"--strict", "--profile", GetParam()};
    const double by_sockets = perftest("ib_send_lat -n 100", profile).at("t_typical");
    EXPECT_NEAR(perftest("ib_send_lat -n 100 -R", profile).at("t_typical"), by_sockets, by_sockets / 20);
    EXPECT_GT(perftest("ib_read_bw -n 100 -R", profile).at("BW average"), 1000);
}

INSTANTIATE_TEST_SUITE_P(Clients, RdmaCmPrograms, testing::Values("cx3-qdr", "cx3-roce"), name_after_line);

}  // namespace
}  // namespace hcasim::test
