// What programs see of one node: its kernel, its name and address, and the files in which it differs from
// the host.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "hcasim/parameters.h"
#include "host/diagnoses/options.h"
#include "host/kernel/identity.h"
#include "host/kernel/kernel.h"
#include "host/kernel/sysfs/machine_files.h"
#include "host/protocol/netlink.h"
#include "host/protocol/protocol.h"

namespace hcasim::host {

// Where a run lives on the host.
struct RunSite {
    std::string socket_name;
    std::uint32_t first_address = 0;  // of its block of loopback addresses
    std::string directory;
    int nodes = 0;
    bool real_clock = false;

    std::uint32_t address_of(int node) const { return first_address + 1 + node; }
    Subnet subnet() const { return {address_of(0), nodes}; }
    std::string dotted_address_of(int node) const;
};

class HostNode {
public:
    HostNode(const config::Parameters& parameters, const RunSite& site, model::Cluster& cluster, int index,
             BusMemory& memory, ProbeSink* probes);

    Kernel& kernel() { return kernel_; }
    const protocol::Settings& settings() const { return settings_; }
    // Before any program starts.
    void apply(const OversightOptions& options) {
        settings_.jitter = options.faults.jitter;
        settings_.seed = options.faults.seed;
        settings_.strict = options.strict ? 1 : 0;
    }

    // Brings the file that stands for `path` into being. Nothing is written until a program looks.
    // Returns the length of a start of the path below which nothing needs preparing again, or 0.
    std::size_t prepare(std::string_view path, pid_t reader);

    // Replaces the request of RDMA netlink in `text` with one message of its answer, and returns its size.
    // After the last message it returns 0, or the error.
    std::int64_t answer_netlink(std::array<char, protocol::most_netlink_bytes>& text,
                                std::uint64_t number) const;

private:
    bool is_first_look_at(std::string_view part) { return written_parts_.emplace(part).second; }
    void write_core_list(std::string_view path) const;
    std::string hosts() const;

    const config::Parameters& parameters_;
    const RunSite& site_;
    Kernel kernel_;
    MachineFiles machine_files_;
    protocol::Settings settings_;
    std::set<std::string> written_parts_;
};

}  // namespace hcasim::host
