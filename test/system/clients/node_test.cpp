// What programs find on a node: its names, its interface, and the kind of its port.
#include "test/system/clients/common.h"

namespace hcasim::test {
namespace {

using testing::MatchesRegex;

TEST(Node, IbstatDescribesThePort) {
    const Outcome outcome = run_hcasim({"run", "--strict", "--", "/usr/sbin/ibstat"});
    EXPECT_EQ(outcome.status, 0) << outcome;
    for (const char* fact :
         {"CA 'mlx4_0'", "MT4099", "State: Active", "Rate: 40", "Link layer: InfiniBand"}) {
        EXPECT_THAT(outcome.out, HasSubstr(fact));
    }
}

TEST(Node, ShowsOnlyItsOwnInterfaces) {
    const std::string address = "127\\.[0-9]+\\.[0-9]+\\.2";
    for (const char* way : {"interfaces_by_netlink", "interfaces_by_ioctl"}) {
        EXPECT_THAT(run_hcasim({"run", "--", "hcasim", "node", "1", CM_GUEST, way}).out,
                    MatchesRegex("lo 1 127.0.0.1\nib0 2 " + address + "\n"));
    }
    EXPECT_THAT(run_shell("hcasim node 1 ip -brief address show ib0").out,
                MatchesRegex("ib0 +UP +" + address + "/23 ::ffff:" + address + "/119 *\n"));
    EXPECT_EQ(run_shell("ls /sys/class/net; ls /sys/class/infiniband/*/device/net").out, "ib0\nlo\nib0\n");
}

TEST(Node, TakesTheNamesAndLidsThatAreSet) {
    const Outcome outcome = run_shell(
        "hcasim rsh beta 'hostname; ls /sys/class/infiniband; cat /sys/class/infiniband/*/ports/1/lid'; "
        "hcasim node 2 hostname",
        words_of("--nodes 3 --set host.names=alpha,beta --set device.name=rxe0 --set host.adapters=2 "
                 "--set link.first_lid=1"));
    EXPECT_EQ(outcome.out, "beta\nrxe0\nrxe1\n0x3\n0x4\nnode2\n") << outcome;
}

TEST(Node, RefusesUnusableNames) {
    for (const std::string setting :
         {"device.name=../x", "device.name=", "host.names=a b", "host.names=node1"}) {
        const Outcome outcome = run_shell("true", {"--set", setting});
        EXPECT_EQ(outcome.status, 125) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr(setting.substr(0, setting.find('='))));
    }
    EXPECT_THAT(run_shell("hcasim rsh localhost true").err, HasSubstr("no node of this run is called"));
}

TEST(Node, NeedsNoHugePagesReserved) {
    EXPECT_NO_THROW(figures_of(run_hcasim({"run", "--", CM_GUEST, "huge_pages"})));
    EXPECT_GT(perftest("ib_write_bw -n 100 --use_hugepages").at("BW average"), 1000);
}

TEST(Roce, HasAnEthernetPortWithAnIpv4Gid) {
    const Outcome outcome =
        run_shell("ibv_devinfo -v; cd /sys/class/infiniband/mlx4_0/ports/1/gid_attrs; cat ndevs/1",
                  {"--profile", "cx3-roce"});
    EXPECT_THAT(outcome.out, testing::ContainsRegex("link_layer:\\s+Ethernet"));
    EXPECT_THAT(outcome.out, testing::ContainsRegex("GID\\[  1\\]:\\s+::ffff:127[.0-9]+, RoCE v2"));
    EXPECT_THAT(outcome.out, testing::EndsWith("eth0\n"));
}

TEST(Roce, IsNamedWhenTheDefaultRefusesAGid) {
    const Outcome outcome = run_hcasim(words_of("pair -- ib_send_lat -x 1"));
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("--profile cx3-roce"));
}

TEST(Roce, RefusesAPathWithoutAGid) {
    EXPECT_THAT(run_hcasim(words_of("pair --profile cx3-roce -- ibv_rc_pingpong")).err,
                HasSubstr("sends by GID"));
}

TEST(Roce, RunsThePingpongsByEitherGid) {
    for (const char* line : {"ibv_rc_pingpong -g 0", "ibv_rc_pingpong -g 1", "ibv_rc_pingpong -g 1 -N",
                             "ibv_ud_pingpong -g 1"}) {
        const Outcome outcome =
            run_hcasim(words_of("pair --profile cx3-roce --set device.extended_post_send=true --") +
                       words_of(line) + words_of("-c -n 50"));
        EXPECT_EQ(outcome.status, 0) << outcome;
    }
}

}  // namespace
}  // namespace hcasim::test
