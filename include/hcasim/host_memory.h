// A node's memory, as a bus master sees it. The model owns no memory: whoever embeds it supplies this.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hcasim::model {

using BusAddress = std::uint64_t;

// Each call is made at the simulated moment when the access reaches memory.
class HostMemory {
public:
    virtual ~HostMemory() = default;

    // Both return false if the range is not all backed.
    virtual bool read(BusAddress address, void* destination, std::size_t size) = 0;
    virtual bool write(BusAddress address, const void* source, std::size_t size) = 0;

    virtual int numa_node(BusAddress address) const = 0;
};

}  // namespace hcasim::model
