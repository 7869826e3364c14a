// Resolves a node's bus addresses to the pinned pages of its programs, or to the kernel's own memory.
#pragma once

#include <functional>
#include <memory>

#include "hcasim/time.h"
#include "model/host/host_memory.h"
#include "runtime/memory/address_space.h"

namespace hcasim::runtime {

enum class MemoryUse { payload, work_queue, completion_queue };

class BusMemory final : public model::HostMemory {
public:
    // `now` tells the model's time. `written` is called after each DMA write into a program's memory.
    BusMemory(std::function<Time()> now, std::function<void(const AddressSpace&, MemoryUse)> written);
    ~BusMemory() override;

    // The program is about to unmap this range. As on a card, pinned pages live on out of its sight.
    void detach(AddressSpace& space, UserAddress address, std::size_t size);

    bool read(model::BusAddress address, void* destination, std::size_t size) override;
    bool write(model::BusAddress address, const void* source, std::size_t size) override;
    int numa_node(model::BusAddress address) const override;
};

}  // namespace hcasim::runtime
