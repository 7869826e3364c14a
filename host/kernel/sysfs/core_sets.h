// The cores of a NUMA node, in the two forms that sysfs and /proc use.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "hcasim/parameters.h"
#include "host/protocol/numa.h"

namespace hcasim::host {

// Throws std::invalid_argument if the adapters are on a NUMA node that does not exist.
NumaLayout numa_layout(const config::HostParameters& host);

// The numbers below `size` for which `has` holds.
struct NumberSet {
    std::int64_t size;
    std::function<bool(std::int64_t)> has;

    // Such as "0-3,8".
    std::string list() const;
    // Such as "ff,00000000": groups of 32 bits, the highest first.
    std::string mask() const;
};

NumberSet all_below(std::int64_t count, std::int64_t size);
NumberSet cores_of_numa_node(const NumaLayout& layout, std::int64_t node);

}  // namespace hcasim::host
