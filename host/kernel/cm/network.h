// rdma_cm across the fabric. It also stands for ARP and for the subnet administrator, whose answers take a
// fixed time and put nothing on the wire.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "hcasim/ib/gid.h"
#include "host/kernel/identity.h"
#include "host/kernel/kernel.h"

namespace hcasim::host::cm {

class Manager;
struct Location;

class Network {
public:
    // Adds /dev/infiniband/rdma_cm to each node's kernel, over its first adapter.
    explicit Network(const std::vector<Kernel*>& kernels);
    ~Network();

    std::function<void(int node, int port)> on_listening;

    // A node's manager starts when it is first wanted.
    Manager& manager(int node);
    Subnet subnet() const;
    // Empty for node -1.
    Location location_of(int node) const;
    bool is_up(int node) const;
    // Both return -1 if it is no node's first adapter's.
    int node_with_lid(std::uint16_t lid) const;
    int node_with_gid(const ib::Gid& gid) const;

    std::uint16_t multicast_lid(const ib::Gid& group);
    ib::Gid new_multicast_group();

private:
    std::vector<KernelAdapter*> adapters_;
    std::vector<std::unique_ptr<Manager>> managers_;
    std::map<ib::Gid, std::uint16_t> multicast_lids_;
    std::uint64_t groups_made_ = 0;
};

}  // namespace hcasim::host::cm
