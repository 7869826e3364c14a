// What the stages are, for people.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "tools/trace/analysis/request.h"

namespace hcasim::trace {

enum class Layer { cpu, pcie, adapter, wire };

Layer layer_of(std::string_view stage, const Resource& resource);
// "cpu", "pcie", "adapter" or "wire".
std::string_view key_of(Layer layer);
// "CPU", "PCIe", "adapter" or "wire".
std::string_view title_of(Layer layer);
// Such as "node 1 PCIe", or "wire".
std::string place_of(const Step& step);
std::map<Layer, Time> time_by_layer(const TracedRequest& request);

// Empty for a stage that this version does not know.
std::string_view meaning_of(std::string_view stage);

}  // namespace hcasim::trace
