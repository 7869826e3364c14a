#include "host/kernel/sysfs/topology.h"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <vector>

#include "host/kernel/sysfs/core_sets.h"
#include "host/protocol/protocol.h"

namespace hcasim::host {
namespace {

using CacheAttributes = std::map<std::string, std::string>;

// The model has no caches, but programs size their buffers by them, and `cpuid` shows the host's.
std::vector<CacheAttributes> caches_of_host() {
    std::vector<CacheAttributes> caches;
    for (;;) {
        CacheAttributes cache;
        for (const char* name : {"level", "type", "size", "coherency_line_size", "ways_of_associativity",
                                 "number_of_sets", "physical_line_partition"}) {
            std::ifstream file(
                fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/{}", caches.size(), name));
            if (std::string value; file >> value) {
                cache[name] = value;
            }
        }
        if (cache.empty()) {
            return caches;
        }
        caches.push_back(cache);
    }
}

void write_core_set(const SysfsDirectory& directory, const std::string& name, const NumberSet& cores) {
    directory.attribute(name, cores.mask());
    directory.attribute(name + "_list", cores.list());
}

void write_core(const SysfsDirectory& directory, const NumaLayout& layout, int core,
                const std::vector<CacheAttributes>& caches) {
    const NumberSet own{layout.cores, [core](std::int64_t other) { return other == core; }};
    const NumberSet package = cores_of_numa_node(layout, layout.node_of(core));
    directory.attribute("online", "1");
    const SysfsDirectory topology = directory / "topology";
    topology.attribute("core_id", std::to_string(core));
    topology.attribute("physical_package_id", std::to_string(layout.node_of(core)));
    write_core_set(topology, "core_cpus", own);
    write_core_set(topology, "thread_siblings", own);
    write_core_set(topology, "package_cpus", package);
    write_core_set(topology, "core_siblings", package);

    // A package shares the last of them.
    for (std::size_t index = 0; index < caches.size(); ++index) {
        const SysfsDirectory cache = directory / fmt::format("cache/index{}", index);
        const NumberSet& sharers = index + 1 == caches.size() ? package : own;
        cache.attribute("shared_cpu_map", sharers.mask());
        cache.attribute("shared_cpu_list", sharers.list());
        for (const auto& [name, value] : caches[index]) {
            cache.attribute(name, value);
        }
    }
}

SysfsDirectory core_directory(const SysfsDirectory& sys, int core) {
    return sys / fmt::format("devices/system/cpu/cpu{}", core);
}

SysfsDirectory numa_node_directory(const SysfsDirectory& sys, int node) {
    return sys / fmt::format("devices/system/node/node{}", node);
}

}  // namespace

void write_cores(const SysfsDirectory& sys, const NumaLayout& layout) {
    const SysfsDirectory all = sys / "devices/system/cpu";
    all.attribute("kernel_max", std::to_string(protocol::max_cores - 1));
    all.attribute("offline", "");
    all.attribute("isolated", "");
    (all / "smt").attribute("active", "0");
    const std::vector<CacheAttributes> caches = caches_of_host();
    for (int core = 0; core < layout.cores; ++core) {
        const SysfsDirectory directory = core_directory(sys, core);
        const int node = layout.node_of(core);
        write_core(directory, layout, core, caches);
        directory.link(fmt::format("node{}", node), numa_node_directory(sys, node));
        (sys / "bus/cpu/devices").link(fmt::format("cpu{}", core), directory);
    }
}

void write_numa_nodes(const SysfsDirectory& sys, const NumaLayout& layout) {
    for (const char* name : {"online", "possible", "has_cpu", "has_memory", "has_normal_memory"}) {
        (sys / "devices/system/node").attribute(name, all_below(layout.nodes, layout.nodes).list());
    }
    const std::int64_t kibibytes = sysconf(_SC_PHYS_PAGES) * (sysconf(_SC_PAGESIZE) / 1024) / layout.nodes;
    for (int node = 0; node < layout.nodes; ++node) {
        const SysfsDirectory directory = numa_node_directory(sys, node);
        const NumberSet cores = cores_of_numa_node(layout, node);
        directory.attribute("cpulist", cores.list());
        directory.attribute("cpumap", cores.mask());
        directory.attribute(
            "meminfo", fmt::format("Node {0} MemTotal: {1} kB\nNode {0} MemFree: {1} kB", node, kibibytes));
        std::string distances;
        for (int other = 0; other < layout.nodes; ++other) {
            distances += fmt::format("{}{}", other == 0 ? "" : " ", other == node ? 10 : 21);
        }
        directory.attribute("distance", distances);
        (sys / "bus/node/devices").link(fmt::format("node{}", node), directory);
    }
    for (int core = 0; core < layout.cores; ++core) {
        numa_node_directory(sys, layout.node_of(core))
            .link(fmt::format("cpu{}", core), core_directory(sys, core));
    }
}

// The host's own features, as the instructions are really its, at the simulated rate: perftest takes that
// from "cpu MHz", and UCX from the model name.
std::string cpu_info(const config::HostParameters& host) {
    std::string common;
    std::ifstream real("/proc/cpuinfo");
    for (std::string line; std::getline(real, line) && !line.empty();) {
        for (const char* kept :
             {"vendor_id", "cpu family", "model\t", "stepping", "flags", "Features", "CPU "}) {
            common += line.rfind(kept, 0) == 0 ? line + "\n" : "";
        }
    }
    const NumaLayout layout = numa_layout(host);
    std::map<int, int> package_sizes;
    for (int core = 0; core < layout.cores; ++core) {
        ++package_sizes[layout.node_of(core)];
    }
    std::string text;
    for (int core = 0; core < layout.cores; ++core) {
        text += fmt::format(
            "processor\t: {0}\n{1}model name\t: hcasim simulated CPU @ {2:.2f}GHz\ncpu MHz\t\t: {3:.3f}\n"
            "physical id\t: {4}\nsiblings\t: {5}\ncore id\t\t: {0}\ncpu cores\t: {5}\n\n",
            core, common, host.clock / 1e9, host.clock / 1e6, layout.node_of(core),
            package_sizes[layout.node_of(core)]);
    }
    return text;
}

}  // namespace hcasim::host
