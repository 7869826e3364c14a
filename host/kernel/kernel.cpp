#include "host/kernel/kernel.h"

#include <algorithm>
#include <deque>
#include <map>

#include "host/kernel/driver/adapter.h"
#include "host/kernel/sysfs/sysfs.h"
#include "host/kernel/uverbs/device_file.h"

namespace hcasim::host {

struct Kernel::Parts {
    config::Parameters parameters;
    std::deque<KernelAdapter> adapters;
    std::map<std::string, std::function<std::shared_ptr<File>()>, std::less<>> other_devices;
};

Kernel::Kernel(const config::Parameters& parameters, model::Cluster& cluster, int node, BusMemory& memory,
               ProbeSink* probes)
    : parts_(std::make_unique<Parts>()) {
    parts_->parameters = parameters;
    for (int index = 0; index < parameters.host.adapters; ++index) {
        parts_->adapters.emplace_back(parts_->parameters, cluster, node, index, memory, probes);
    }
}

Kernel::~Kernel() = default;

KernelAdapter& Kernel::adapter(int index) {
    return parts_->adapters.at(index);
}

const KernelAdapter& Kernel::adapter(int index) const {
    return parts_->adapters.at(index);
}

int Kernel::adapter_count() const {
    return static_cast<int>(parts_->adapters.size());
}

void Kernel::add_device(const std::string& name, std::function<std::shared_ptr<File>()> open) {
    parts_->other_devices[name] = std::move(open);
}

std::shared_ptr<File> Kernel::open(std::string_view name) {
    for (KernelAdapter& adapter : parts_->adapters) {
        if (name == adapter.device_file_name()) {
            return std::make_shared<DeviceFile>(adapter);
        }
    }
    const auto other = parts_->other_devices.find(name);
    return other != parts_->other_devices.end() ? other->second() : nullptr;
}

void Kernel::write_tree(const std::filesystem::path& root) const {
    for (const KernelAdapter& adapter : parts_->adapters) {
        write_sysfs(adapter, root);
    }
}

bool Kernel::has_connected_qps() const {
    return std::any_of(parts_->adapters.begin(), parts_->adapters.end(),
                       [](const KernelAdapter& adapter) { return adapter.connected_qps > 0; });
}

PostedTraffic Kernel::posted_traffic() const {
    PostedTraffic total;
    for (const KernelAdapter& adapter : parts_->adapters) {
        total += adapter.posted;
    }
    return total;
}

}  // namespace hcasim::host
