#include "host/kernel/sysfs/core_sets.h"

#include <fmt/core.h>

#include <stdexcept>

namespace hcasim::host {

NumaLayout numa_layout(const config::HostParameters& host) {
    if (host.adapter_numa_node >= host.numa_nodes) {
        throw std::invalid_argument(
            fmt::format("host.adapter_numa_node is {}, but host.numa_nodes is only {}",
                        host.adapter_numa_node, host.numa_nodes));
    }
    return {host.cores, host.numa_nodes, host.adapter_numa_node};
}

std::string NumberSet::list() const {
    std::string text;
    for (std::int64_t first = 0, past = 0; first < size; first = past + 1) {
        for (past = first; past < size && has(past);) {
            ++past;
        }
        if (past > first) {
            text += fmt::format("{}{}", text.empty() ? "" : ",", first);
            text += past - first > 1 ? fmt::format("-{}", past - 1) : "";
        }
    }
    return text;
}

std::string NumberSet::mask() const {
    std::string text;
    for (std::int64_t digit = (size - 1) / 4; digit >= 0; --digit) {
        unsigned bits = 0;
        for (std::int64_t number = digit * 4 + 3; number >= digit * 4; --number) {
            bits = bits << 1 | (number < size && has(number) ? 1 : 0);
        }
        text += fmt::format("{:x}{}", bits, digit % 8 == 0 && digit > 0 ? "," : "");
    }
    return text;
}

NumberSet all_below(std::int64_t count, std::int64_t size) {
    return {size, [count](std::int64_t number) { return number < count; }};
}

NumberSet cores_of_numa_node(const NumaLayout& layout, std::int64_t node) {
    return {layout.cores, [layout, node](std::int64_t core) { return layout.node_of(core) == node; }};
}

}  // namespace hcasim::host
