// The files in which Linux tells what a machine's cores and adapters have done, and which a process may use.
// They are written afresh each time that a program opens them.
#pragma once

#include <sys/types.h>

#include <array>
#include <string>
#include <string_view>

#include "host/kernel/kernel.h"
#include "host/protocol/numa.h"

namespace hcasim::host {

class MachineFiles {
public:
    // As protocol::Settings::redirected takes them. They apply only on simulated time.
    static constexpr std::string_view huge_pages_path =
        "/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages";
    static constexpr std::array<std::string_view, 6> paths = {"/proc/self/status", "/proc/stat",
                                                              "/proc/interrupts",  "/proc/hcasim*",
                                                              "/proc/self/cpuset", huge_pages_path};

    MachineFiles(const NumaLayout& layout, model::Cluster& cluster, int node, const Kernel& kernel)
        : layout_(layout), cluster_(cluster), node_(node), kernel_(kernel) {}

    // Writes what stands for `path` below `root`, for the process `reader`. False if it is none of `paths`.
    bool prepare(const std::string& root, std::string_view path, pid_t reader) const;
    // Writes the adapters' counters into the device tree, if `path` leads to them.
    void refresh_counters(const std::string& root, std::string_view path) const;

private:
    std::string stat(Time tick) const;
    std::string interrupts() const;
    std::string status(pid_t reader) const;

    NumaLayout layout_;
    model::Cluster& cluster_;
    int node_;
    const Kernel& kernel_;
};

}  // namespace hcasim::host
