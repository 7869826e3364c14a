// The programs of docs/programs.md, on an mlx5 with each link layer.
#include "test/system/clients/common.h"
#include "test/system/explain/common.h"

namespace hcasim::test {
namespace {

class Mlx5Programs : public testing::TestWithParam<std::string> {
protected:
    static Command card() { return {"--profile", GetParam()}; }
    static std::string pair(const Command& rest) {
        SCOPED_TRACE(testing::PrintToString(rest));
        return run_strictly("pair", card() + Command{"--expect-traffic"} + rest).out;
    }
};

TEST_P(Mlx5Programs, DescribeTheDevice) {
    for (const char* line : {"ibv_devinfo -v", "/usr/sbin/ibstat", "rdma link", "lstopo-no-graphics"}) {
        EXPECT_THAT(run_hcasim(Command{"run", "--strict"} + card() + Command{"--"} + words_of(line)).out,
                    HasSubstr("mlx5_0"))
            << line;
    }
}

TEST_P(Mlx5Programs, Perftest) {
    for (const char* line :
         {"ib_send_lat", "ib_write_lat", "ib_read_lat", "ib_atomic_lat", "ib_send_lat -R", "ib_send_lat -e",
          "ib_send_lat -c UD", "ib_write_lat -c UC", "ib_send_lat -c XRC", "ib_send_lat --use-srq"}) {
        const double time =
            perftest_row(pair(Command{"--"} + words_of(line) + words_of("-n 50"))).at("t_typical");
        EXPECT_THAT(time, testing::AllOf(testing::Gt(0.8), testing::Lt(4))) << line;
    }
    for (const char* line : {"ib_send_bw", "ib_write_bw", "ib_read_bw", "ib_write_bw -q 4 -l 4"}) {
        const double rate =
            perftest_row(pair(Command{"--"} + words_of(line) + words_of("-n 100"))).at("BW average");
        EXPECT_THAT(rate, testing::AllOf(testing::Gt(10'000), testing::Lt(11'921))) << line;
    }
}

TEST_P(Mlx5Programs, Pingpong) {
    for (const char* line : {"ibv_rc_pingpong -c", "ibv_rc_pingpong -N -c", "ibv_rc_pingpong -t -e",
                             "ibv_uc_pingpong -c", "ibv_ud_pingpong -c -s 1000", "ibv_srq_pingpong -c"}) {
        const std::string output = pair(Command{"--"} + words_of(line) + words_of("-g 0 -n 100"));
        EXPECT_THAT(output, HasSubstr("100 iters in"));
        EXPECT_THAT(output, Not(HasSubstr("invalid data")));
    }
}

TEST_P(Mlx5Programs, RdmaCm) {
    for (const auto& [server, client] : {std::pair{"rping -s -C 10 -V", "rping -c -a {server} -C 10 -V"},
                                         {"ucmatose", "ucmatose -s {server}"},
                                         {"udaddy", "udaddy -s {server}"},
                                         {"rdma_server", "rdma_client -s {server}"}}) {
        pair({"--server", server, "--client", client});
    }
    run_strictly("run",
                 card() + Command{"--", "sh", "-c",
                                  "hcasim node 1 mckey -m 239.1.2.3 -s & mckey -m 239.1.2.3 && wait $!"});
}

TEST_P(Mlx5Programs, Libfabric) {
    pair(words_of("-- fi_pingpong -p verbs -e msg -c -S 64 -I 50"));
    pair(words_of("-- fi_pingpong -p verbs -e dgram -c -S 64 -I 50"));
}

TEST_P(Mlx5Programs, Qperf) {
    const std::string output =
        pair(long_cables() + Command{"--server", "qperf", "--client", "qperf {server} -cm1 -uu -t 1 rc_lat"});
    EXPECT_NEAR(number_after(output, "="), 1e6, 1e4);
}

TEST_P(Mlx5Programs, Ucx) {
    for (const std::string transport : {"rc_mlx5", "ud_mlx5", "rc_verbs"}) {
        const std::string output =
            pair(ucx_perftest("-t am_lat -d mlx5_0:1 -c 1 -n 200 -w 10 -x " + transport));
        EXPECT_NEAR(std::stod(words_of(output.substr(output.rfind("Final:"))).at(2)), 1.3, 0.4);
    }
}

TEST_P(Mlx5Programs, OpenMpi) {
    const Figures figures =
        figures_of(run_strictly("mpi", card() + Command{"--nodes", "3", "--", MPI_GUEST}));
    EXPECT_EQ(figures.at("large_total"), 10 * 65536);
    EXPECT_EQ(figures.at("sum_total"), 1000 * (1 + 2 + 3));
    EXPECT_NEAR(figures.at("latency_ns"), 1400, 400);
}

INSTANTIATE_TEST_SUITE_P(On, Mlx5Programs, testing::Values("cx5-edr", "cx5-roce"), name_after_line);

class Families : public Outputs {};

TEST_F(Families, ExplainComparesOneWithTheOther) {
    hcasim("pair --trace a.pftrace -- ib_send_lat -n 20");
    hcasim("pair --profile cx5-edr --trace b.pftrace -- ib_send_lat -n 20");
    const std::string text = hcasim("explain a.pftrace b.pftrace");
    EXPECT_THAT(text, HasSubstr("device.family"));
    // An mlx5 puts so small a message into the CQE.
    EXPECT_THAT(text, HasSubstr("scatter"));
    hcasim("explain b.pftrace --report b.html");
    EXPECT_THAT(directory_.read("b.html"), HasSubstr("WQE opcode"));
}

TEST_F(Families, WiresharkReadsRoceOfBothVersions) {
    for (const auto& [run, layers] :
         {std::pair{"cx3-roce -- ibv_rc_pingpong -g 0", "eth:ethertype:infiniband"},
          {"cx3-roce -- ibv_ud_pingpong -s 999 -g 1", "ip:udp:infiniband"},
          {"cx5-roce -- ibv_rc_pingpong -g 1", "ipv6:udp:infiniband"},
          {"cx5-roce -- ibv_uc_pingpong -g 2", "eth:ethertype:infiniband"},
          {"cx5-roce -- ib_read_lat -R -s 3000", "ip:udp:infiniband"}}) {
        hcasim(std::string("pair --pcap p.pcap --profile ") + run + " -n 5");
        const std::string tshark =
            "tshark -n --disable-protocol rpcordma -o ip.check_checksum:TRUE -r p.pcap -T fields -e "
            "frame.protocols";
        const Command frames = words_of(program(words_of(tshark)));
        EXPECT_GE(frames.size(), 10U) << run;
        EXPECT_THAT(frames, testing::Each(HasSubstr(layers))) << run;
        EXPECT_EQ(program(words_of(tshark + " -Y _ws.malformed||ip.checksum.status==0")), "") << run;
    }
}

TEST_F(Families, ScapyComputesTheSameIcrc) {
    hcasim("pair --pcap p.pcap --profile cx5-roce -- ibv_rc_pingpong -g 3 -s 1501 -n 5");
    const std::string verdicts = program({"/usr/bin/python3", "-c", R"(
from scapy.utils import rdpcap
from scapy.contrib.roce import BTH
for frame in rdpcap("p.pcap"):
    captured = bytes(frame)
    frame[BTH].icrc = None
    print(bytes(frame) == captured)
)"});
    EXPECT_THAT(words_of(verdicts), testing::AllOf(testing::SizeIs(30), testing::Each("True")));
}

}  // namespace
}  // namespace hcasim::test
