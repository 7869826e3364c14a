#include "host/kernel/cm/network.h"

#include <algorithm>

#include "host/kernel/cm/channel.h"
#include "host/kernel/cm/manager.h"

namespace hcasim::host::cm {

Network::Network(const std::vector<Kernel*>& kernels) : managers_(kernels.size()) {
    for (Kernel* kernel : kernels) {
        const int node = adapters_.emplace_back(&kernel->adapter(0))->node_index;
        kernel->add_device("rdma_cm", [this, node] { return std::make_shared<EventChannel>(manager(node)); });
    }
}

Network::~Network() = default;

Manager& Network::manager(int node) {
    if (!managers_.at(node)) {
        managers_[node] = std::make_unique<Manager>(*this, *adapters_[node]);
    }
    return *managers_[node];
}

Subnet Network::subnet() const {
    return {adapters_.front()->address, static_cast<int>(adapters_.size())};
}

Location Network::location_of(int node) const {
    if (node < 0) {
        return {};
    }
    const KernelAdapter& adapter = *adapters_.at(node);
    return {adapter.lid, adapter.gids.at(adapter.default_gid_index())};
}

bool Network::is_up(int node) const {
    const model::PortInfo port = adapters_.at(node)->port();
    return port.active && !port.adapter_failed;
}

int Network::node_with_gid(const ib::Gid& gid) const {
    const auto found = std::find_if(adapters_.begin(), adapters_.end(), [&](const KernelAdapter* adapter) {
        return std::count(adapter->gids.begin(), adapter->gids.end(), gid) != 0;
    });
    return found == adapters_.end() ? -1 : (*found)->node_index;
}

int Network::node_with_lid(std::uint16_t lid) const {
    const auto found = std::find_if(adapters_.begin(), adapters_.end(),
                                    [&](const KernelAdapter* adapter) { return adapter->lid == lid; });
    return found == adapters_.end() ? -1 : (*found)->node_index;
}

std::uint16_t Network::multicast_lid(const ib::Gid& group) {
    // IPoIB's broadcast group has the one before. Groups may share a LID, as ports filter by GID.
    constexpr std::size_t first = 0xc001;
    constexpr std::size_t count = 0xffff - first;
    return multicast_lids_.emplace(group, first + multicast_lids_.size() % count).first->second;
}

ib::Gid Network::new_multicast_group() {
    return ib::make_gid(0xff12'a01b'fe80'0000, ++groups_made_);
}

}  // namespace hcasim::host::cm
