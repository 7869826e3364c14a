// One node's stand-in for ib_uverbs and the card's driver. It knows nothing of threads or of their
// scheduling.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>

#include "hcasim/parameters.h"
#include "hcasim/probe.h"
#include "host/kernel/file.h"
#include "host/kernel/posted_traffic.h"

namespace hcasim::model {
class Cluster;
}

namespace hcasim::host {

class BusMemory;
struct KernelAdapter;

// Device files stat as /dev/null does, so that is the number that sysfs must show.
inline constexpr int device_major = 1;
inline constexpr int device_minor = 3;

class Kernel {
public:
    Kernel(const config::Parameters& parameters, model::Cluster& cluster, int node, BusMemory& memory,
           ProbeSink* probes);
    // Every file must have been closed.
    ~Kernel();

    KernelAdapter& adapter(int index);
    const KernelAdapter& adapter(int index) const;
    int adapter_count() const;

    // Serves a further name in /dev/infiniband.
    void add_device(const std::string& name, std::function<std::shared_ptr<File>()> open);

    // `name` is relative to /dev/infiniband. Returns null if there is no such device.
    std::shared_ptr<File> open(std::string_view name);

    // Writes what programs look for, with `root` in the place of "/": sys/class/infiniband,
    // sys/class/infiniband_verbs, sys/devices/pci0000:f0, and an empty file for each of dev/infiniband.
    void write_tree(const std::filesystem::path& root) const;

    // Work requests posted on this node so far.
    PostedTraffic posted_traffic() const;
    // If not, no DMA can reach a region.
    bool has_connected_qps() const;

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace hcasim::host
