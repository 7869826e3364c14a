// What a node's sysfs and netlink tell the tools that describe a machine.
#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

using testing::ContainsRegex;

std::string output_of(const std::string& script, const std::string& options = "") {
    const Outcome outcome = run_shell("set -e; " + script, words_of("--strict " + options));
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome.out;
}

Figures machine_case(const std::string& name) {
    return figures_of(run_hcasim({"run", "--", MACHINE_GUEST, name}));
}

TEST(Paths, EverySpellingLeadsToTheAdapter) {
    const TemporaryDirectory directory;
    const std::string link = directory.file("link");
    std::string script =
        "ln -s /sys/class/infiniband " + link + "; cd /sys/bus; for path in " + link + "/mlx4_0/device";
    std::string expected = "0x1003 /sys/devices/pci0000:f0/0000:f0:00.0\n";
    const std::string line = expected;
    for (const std::string path :
         {"/sys/bus/pci/devices/0000:f0:00.0", "/sys/dev*/pci*f0/*", "//sys/./class//net/ib0/device/",
          "/sys/class/infiniband_verbs/uverbs0/../..", "pci/drivers/mlx4_core/0000:*",
          "../class/infiniband/*/device", "/proc/self/root/sys/class/net/../infiniband/mlx4_0/device",
          "/proc/self/cwd/pci/devices/*:f0:*"}) {
        script += " " + path;
        expected += line;
    }
    EXPECT_EQ(output_of(script + "; do echo $(cat $path/device; realpath $path); done"), expected);
}

TEST(Paths, AgreeOnARandomWalk) {
    EXPECT_GT(machine_case("wander").at("arrivals"), 20);
}

TEST(Paths, FailAsTheKernelsDo) {
    EXPECT_NO_THROW(machine_case("path_calls"));
}

TEST(Paths, LeadBackToTheHostsFiles) {
    const std::string script =
        "ls /sys/class/mem; cat /sys/class/mem/null/dev; cd /sys/devices; ls ../../usr";
    EXPECT_EQ(output_of(script), run_program({"sh", "-c", script}).out);
    EXPECT_EQ(output_of("find /sys/devices /sys/class -name mlx4_0"),
              "/sys/devices/pci0000:f0/0000:f0:00.0/infiniband/mlx4_0\n/sys/class/infiniband/mlx4_0\n");
}

TEST(Paths, AnInheritedDirectoryIsTheNewNodes) {
    EXPECT_EQ(output_of("cd /sys/class/infiniband/mlx4_0; hcasim node 1 -- cat node_desc"), "node1 mlx4_0\n");
}

TEST(Topology, AllToolsCountTheSameCores) {
    for (const auto& [cores, packages] : {std::pair{"1", "1"}, {"7", "2"}, {"33", "4"}}) {
        const std::string options =
            std::string("--set host.cores=") + cores + " --set host.numa_nodes=" + packages;
        EXPECT_EQ(
            words_of(output_of("tree=$(lstopo-no-graphics --no-io); unset OMP_NUM_THREADS;"
                               "nproc; nproc --all; grep -c ^processor /proc/cpuinfo;"
                               "lscpu -p=core | grep -v '#' | sort -u | wc -l; echo \"$tree\" | grep -c Core;"
                               "lscpu -p=socket,node | grep -v '#' | sort -u | wc -l;"
                               "echo \"$tree\" | grep -c Package; echo \"$tree\" | grep -c NUMANode",
                               options)),
            (Command{cores, cores, cores, cores, cores, packages, packages, packages}));
    }
}

TEST(Topology, HwlocFindsTheCoresNearTheAdapter) {
    EXPECT_EQ(output_of("hwloc-calc -I pu os=mlx4_0", "--set host.cores=4 --set host.adapter_numa_node=1"),
              "2,3\n");
}

TEST(Topology, LspciShowsEachAdapterAndItsLink) {
    const std::string listing =
        output_of("lspci -n -vv -s f0:", "--set host.adapters=2 --set pcie.generation=2 --set pcie.lanes=4");
    for (const char* fact :
         {"f0:00.0 0280: 15b3:1003", "f0:01.0 0280: 15b3:1003", "LnkSta:\\s+Speed 5GT/s, Width x4",
          "MaxPayload 256 bytes, MaxReadReq 512 bytes", "driver in use: mlx4_core"}) {
        EXPECT_THAT(listing, ContainsRegex(fact));
    }
}

TEST(RdmaNetlink, ListsTheNodesAdaptersAndNoOthers) {
    const std::string port = " sm_lid 1 lmc 0 state ACTIVE physical_state LINK_UP";
    EXPECT_EQ(
        words_of(output_of("hcasim node 1 -- rdma link", "--set host.adapters=2 --set link.first_lid=5")),
        words_of("link mlx4_0/1 subnet_prefix fe80:0000:0000:0000 lid 7" + port +
                 " link mlx4_1/1 subnet_prefix fe80:0000:0000:0000 lid 8" + port));
    EXPECT_EQ(words_of(output_of("rdma link show mlx4_0/1", "--profile cx3-roce")),
              words_of("link mlx4_0/1 state ACTIVE physical_state LINK_UP netdev eth0"));
}

TEST(RdmaNetlink, AgreesWithSysfs) {
    const std::string name(60, 'n');
    const Command facts = words_of(
        output_of("cd /sys/class/infiniband/*; cat fw_ver node_guid; rdma dev", "--set device.name=" + name));
    const auto after = [&](const std::string& word) {
        return facts.at(std::find(facts.begin(), facts.end(), word) - facts.begin() + 1);
    };
    EXPECT_EQ((Command{after("0:"), after("node_type"), after("fw"), after("node_guid")}),
              (Command{name + ":", "ca", facts.at(0), facts.at(1)}));
}

TEST(RdmaNetlink, ShowsAPortThatIsDown) {
    EXPECT_THAT(output_of("rdma link; sleep 0.002; rdma link", "--fault port-down=1ms,node=0"),
                ContainsRegex("state ACTIVE.*state DOWN physical_state POLLING"));
}

TEST(RdmaNetlink, CountsResources) {
    EXPECT_EQ(
        words_of(output_of("'" MACHINE_GUEST "' hold_resources 'rdma resource'", "--set host.adapters=2")),
        words_of("0: mlx4_0: pd 0 cq 0 qp 0 mr 0 srq 0 1: mlx4_1: pd 2 cq 1 qp 0 mr 0 srq 0"));
}

TEST(RdmaNetlink, RefusesWhatItDoesNotServe) {
    EXPECT_THAT(run_shell("rdma resource show qp").err, HasSubstr("Operation not supported"));
    EXPECT_NE(run_shell("rdma link show mlx4_0/2").status, 0);
}

TEST(Ports, AreSharedOnlyIfBothSocketsAsk) {
    EXPECT_NO_THROW(machine_case("second_bind"));
}

TEST(Ports, AreFreeOnceTheirConnectionsAreClosed) {
    EXPECT_NO_THROW(machine_case("bind_after_closing"));
}

}  // namespace
}  // namespace hcasim::test
