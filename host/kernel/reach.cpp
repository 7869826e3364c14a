#include "host/kernel/reach.h"

#include <algorithm>

#include "host/kernel/driver/adapter.h"
#include "host/kernel/kernel.h"

namespace hcasim::host {

Reach::Reach(std::vector<Kernel*> kernels) : kernels_(std::move(kernels)), peers_(kernels_.size()) {
    for (Kernel* kernel : kernels_) {
        for (int index = 0; index < kernel->adapter_count(); ++index) {
            KernelAdapter& adapter = kernel->adapter(index);
            adapter.on_connecting = [this, &adapter](std::optional<std::uint16_t> lid) {
                const config::Parameters& parameters = adapter.parameters;
                connect(adapter.node_index, lid ? std::optional<int>((*lid - parameters.link.first_lid) /
                                                                     parameters.host.adapters)
                                                : std::nullopt);
            };
        }
    }
}

const std::vector<int>* Reach::silent_peers_of(int node) const {
    const bool are_silent = std::none_of(peers_[node].begin(), peers_[node].end(), [&](int peer) {
        return peer == node || kernels_[peer]->posted_traffic().sends > 0;
    });
    return are_silent ? &peers_[node] : nullptr;
}

void Reach::connect(int node, std::optional<int> destination) {
    if (destination) {
        add_peer(*destination, node);
    } else if (std::count(with_datagrams_.begin(), with_datagrams_.end(), node) == 0) {
        with_datagrams_.push_back(node);
        for (const int other : with_datagrams_) {
            add_peer(node, other);
            add_peer(other, node);
        }
    }
}

void Reach::add_peer(int node, int peer) {
    if (node >= 0 && node < static_cast<int>(peers_.size()) &&
        std::count(peers_[node].begin(), peers_[node].end(), peer) == 0) {
        peers_[node].push_back(peer);
    }
}

}  // namespace hcasim::host
