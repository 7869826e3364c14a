#include "test/system/digests/workloads.h"

#include <algorithm>
#include <fstream>
#include <iterator>

#include "test/support/guest.h"

namespace hcasim::test {

std::string Workload::digest_path() const {
    return DIGEST_DIRECTORY "/" + name + ".txt";
}

Digest Workload::stored_digest() const {
    std::ifstream file(digest_path());
    return parse_digest({std::istreambuf_iterator<char>(file), {}});
}

std::ostream& operator<<(std::ostream& stream, const Workload& workload) {
    return stream << workload.name;
}

const std::vector<Workload>& workloads() {
    static const std::vector<Workload> all = {
        {"sends", "sends"},
        {"writes", "writes"},
        {"spins", "spins"},
        {"reads", "reads"},
        {"atomics", "atomics"},
        {"windows", "windows"},
        {"uc", "uc"},
        {"ud", "ud"},
        {"xrc", "xrc"},
        {"loopback", "loopback", {}, 1},
        {"streams", "streams"},
        {"small_caches", "streams", {"--set", "hca.context_cache=2", "--set", "hca.mtt_cache=1"}},
        {"kernel_path", "streams", {"--set", "driver.path=kernel"}},
        {"connectx2_cable", "sends", {"--profile", "cx2-qdr", "--set", "link.topology=cable"}},
        {"events", "events"},
        {"loss", "retries", {"--fault", "drop=0.04", "--seed", "3"}},
        {"errors", "errors"},
        {"threads", "threads"},
        {"rdma_cm", "rdma_cm"},
        {"eight_nodes", "incast", {}, 8},
#if defined(__x86_64__)
        {"counted", "counted", {"--set", "host.compute=counted"}, 1},
#endif
    };
    return all;
}

std::vector<TraceEvent> stays_of(const Workload& workload, const Conditions& conditions) {
    const TemporaryDirectory directory;
    const int nodes = workload.nodes + (conditions.has_bystanders ? 2 : 0);
    std::string script;
    Command recording = {"--trace", directory.file("trace.json")};
    for (int node = 0; node < nodes; ++node) {
        const std::string number = std::to_string(node);
        script += "hcasim node " + number + " -- \"$0\" " +
                  (node < workload.nodes ? workload.guest_case : "bystander") + " . & all=\"$all $!\"; ";
        recording = node < workload.nodes ? recording + Command{"--trace-node", number} : recording;
    }
    script += "for each in $all; do wait $each || exit; done";

    RunOptions inside;
    inside.directory = directory.path();
    if (conditions.naps_between_polls) {
        inside.environment = {"NAP_BETWEEN_POLLS=1"};
    }
    figures_of(run_hcasim(Command{"run", "--nodes", std::to_string(nodes), "--set", "host.compute=free"} +
                              recording + workload.options + Command{"--", "sh", "-c", script, DIGEST_GUEST},
                          inside));
    std::vector<TraceEvent> stays = load_trace(directory.file("trace.json")).events;
    // What threads do between verbs shows in the times of the verbs.
    const auto is_left_out = [&](const TraceEvent& stay) {
        return (stay.block == "switch" && stay.unit >= workload.nodes) || stay.block == "thread" ||
               stay.block == "sample";
    };
    stays.erase(std::remove_if(stays.begin(), stays.end(), is_left_out), stays.end());
    return stays;
}

}  // namespace hcasim::test
