// A node's memory, as a bus master sees it. The model owns no memory: whoever embeds it supplies this.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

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

    enum class Outlook : std::uint8_t { unknown, changing, steady };
    // The cluster notices a store to a watched word by reading it each time that host software has run. A
    // memory that learns of stores can spare it that: if it says `steady`, it calls `wake` once, later, when
    // a store is on its way or the word goes away.
    virtual Outlook watch(BusAddress /*address*/, const std::function<void()>& /*wake*/) {
        return Outlook::unknown;
    }
};

}  // namespace hcasim::model
