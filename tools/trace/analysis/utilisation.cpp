#include "tools/trace/analysis/utilisation.h"

#include <fmt/core.h>

#include <tuple>

namespace hcasim::trace {
namespace {

constexpr int each_unit = -1;
constexpr std::size_t remembered_busy_spells = 32;

// Those that hold others up come first: a full PCIe link also keeps the scatter engine busy.
constexpr ResourceKind resource_kinds[] = {
    {"pcie_up", Block::pcie_up, 0, "PCIe towards the host",
     "Raise pcie.lanes, pcie.generation or pcie.max_payload."},
    {"pcie_down", Block::pcie_down, 0, "PCIe towards the adapter",
     "Raise pcie.lanes, pcie.generation or pcie.max_payload."},
    {"write_combining", Block::pcie_down, 1, "the cores' write-combined lines",
     "Each 64 bytes of a BlueFlame WQE are a line: inline less, post lists, or lower pcie.combined_line."},
    {"link", Block::link, 0, "the outgoing link", "Raise link.rate or link.width, or use larger packets."},
    {"loopback", Block::link, 1, "the loopback path", "Raise link.rate or link.width."},
    {"switch_port", Block::fabric_switch, each_unit, "switch port",
     "Raise link.rate or link.width, or spread the traffic over more receivers."},
    {"transmitter", Block::transport, 3, "the transmit pipeline",
     "Use larger packets, raise hca.clock or lower hca.transmit_packet."},
    {"processing_unit", Block::processing_unit, each_unit, "processing unit",
     "Use more QPs or larger messages, or raise hca.clock or hca.processing_units."},
    {"atomic_unit", Block::scatter, 1, "the atomic unit",
     "Each atomic reads host memory: lower pcie.latency or host.memory_latency."},
    {"send_context_cache", Block::cache, 2, "the refill of the requester's cache",
     "Send on fewer QPs, as UD allows, or post lists, or raise hca.send_context_cache."},
    {"context_cache", Block::cache, 0, "the context cache's refill",
     "Use fewer QPs, or raise hca.context_cache."},
    {"mtt_cache", Block::cache, 1, "the MTT cache's refill", "Touch fewer pages, or raise hca.mtt_cache."},
    {"receiver", Block::transport, 1, "the receive pipeline",
     "Use larger packets, raise hca.clock or lower hca.receive_packet."},
    {"scatter", Block::scatter, 0, "the scatter engine",
     "Raise hca.clock or hca.buffer_speed, or lower hca.scatter_list."},
    {"packet_buffer", Block::gather, 1, "the packet buffer's filling", "Raise hca.buffer_speed."},
    {"cpu", Block::cpu, each_unit, "the driver on core",
     "Post lists, signal fewer requests, or use more threads."},
    {"core", Block::thread, each_unit, "core",
     "Make that code faster, or share the work among more threads."},
};

const ResourceKind* kind_of(const Resource& resource) {
    for (const ResourceKind& kind : resource_kinds) {
        if (kind.block == resource.block && (kind.unit == each_unit || kind.unit == resource.unit)) {
            return &kind;
        }
    }
    return nullptr;
}

}  // namespace

std::string Load::title() const {
    std::string text(kind->title);
    text += kind->unit == each_unit ? fmt::format(" {}", resource.unit) : "";
    if (resource.block == Block::fabric_switch) {
        return text;
    }
    const bool names_adapter = resource.adapter != 0 && resource.block != Block::cpu;
    return text + fmt::format(" of node {}", resource.node) +
           (names_adapter ? fmt::format(", adapter {}", resource.adapter) : "");
}

void Utilisation::add(const Probe& probe) {
    Resource resource = probe.resource;
    const ResourceKind* kind = kind_of(resource);
    // A packet's own stay in the switch includes the latency, during which the port serves others.
    if (kind == nullptr || (resource.block == Block::fabric_switch && probe.request != RequestId::none)) {
        return;
    }
    resource.adapter = resource.block == Block::cpu ? 0 : resource.adapter;
    const std::uint64_t key = std::uint64_t{resource.node} << 32 | std::uint64_t{resource.adapter} << 24 |
                              static_cast<std::uint64_t>(resource.block) << 16 | resource.unit;
    auto entry = entries_.find(key);
    if (entry == entries_.end()) {
        entry = entries_.emplace(key, Entry{kind, resource, Coverage(remembered_busy_spells)}).first;
    }
    entry->second.busy.add(probe.started, probe.ended);
}

Load load_of_core(int node, int core, Time busy, Time of) {
    const Resource resource{static_cast<std::uint16_t>(node), 0, Block::thread,
                            static_cast<std::uint16_t>(core)};
    return {kind_of(resource), resource, busy, std::min(1.0, to_ns(busy) / to_ns(of))};
}

std::vector<Load> Utilisation::loads(Time active, std::vector<Load> loads) const {
    for (const auto& [key, entry] : entries_) {
        if (const Time busy = entry.busy.total(); busy > Time{} && active > Time{}) {
            loads.push_back({entry.kind, entry.resource, busy, std::min(1.0, to_ns(busy) / to_ns(active))});
        }
    }
    const auto rank = [](const Load& load) {
        return std::tuple{-load.utilisation,     -load.busy,        load.kind, load.resource.node,
                          load.resource.adapter, load.resource.unit};
    };
    std::sort(loads.begin(), loads.end(),
              [&](const Load& one, const Load& other) { return rank(one) < rank(other); });
    return loads;
}

}  // namespace hcasim::trace
