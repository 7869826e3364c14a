#include "tools/trace/analysis/stages.h"

#include <array>

namespace hcasim::trace {

Layer layer_of(std::string_view stage, const Resource& resource) {
    switch (resource.block) {
        case Block::cpu:
        case Block::thread:
            return Layer::cpu;
        case Block::link:
        case Block::fabric_switch:
            return Layer::wire;
        case Block::processing_unit:
        case Block::transport:
            return Layer::adapter;
        case Block::gather:
            return stage == stage::fill_buffer ? Layer::adapter : Layer::pcie;
        case Block::scatter:
            return stage == stage::atomic_fetch ? Layer::pcie : Layer::adapter;
        default:
            return stage == stage::await_completion || stage == stage::await_event ? Layer::adapter
                                                                                   : Layer::pcie;
    }
}

std::string_view key_of(Layer layer) {
    constexpr std::array<std::string_view, 4> keys = {"cpu", "pcie", "adapter", "wire"};
    return keys.at(static_cast<std::size_t>(layer));
}

std::string_view title_of(Layer layer) {
    constexpr std::array<std::string_view, 4> titles = {"CPU", "PCIe", "adapter", "wire"};
    return titles.at(static_cast<std::size_t>(layer));
}

std::string place_of(const Step& step) {
    const Layer layer = layer_of(step.stage, step.resource);
    const std::string node = layer == Layer::wire ? "" : "node " + std::to_string(step.resource.node) + " ";
    return node + std::string(title_of(layer));
}

std::map<Layer, Time> time_by_layer(const TracedRequest& request) {
    std::map<Layer, Time> totals;
    for (const Step& step : request.steps) {
        totals[layer_of(step.stage, step.resource)] += step.total();
    }
    return totals;
}

std::string_view meaning_of(std::string_view stage) {
    for (const Stage& known : stage::all) {
        if (stage == known) {
            return known.meaning;
        }
    }
    return "";
}

}  // namespace hcasim::trace
