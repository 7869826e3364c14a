// Resolves a node's bus addresses to the pinned pages of its programs, or to the kernel's own memory.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "hcasim/host_memory.h"
#include "hcasim/time.h"
#include "host/memory/address_space.h"
#include "host/memory/dma_batch.h"

namespace hcasim::host {

enum class MemoryUse { payload, work_queue, completion_queue };

struct DmaWrite {
    const AddressSpace& space;
    UserAddress address;
    std::size_t size;
    MemoryUse use;
};

class BusMemory;
class PostFilter;

// Keeps a range on the bus, where it is contiguous. It must not outlive its BusMemory.
class Pin {
public:
    Pin() = default;
    Pin(Pin&& other) noexcept : memory_(std::exchange(other.memory_, nullptr)), address_(other.address_) {}
    Pin& operator=(Pin&& other) noexcept {
        std::swap(memory_, other.memory_);
        std::swap(address_, other.address_);
        return *this;
    }
    ~Pin();

    // Of the first byte, which keeps its offset in a page.
    model::BusAddress address() const { return address_; }
    explicit operator bool() const { return memory_ != nullptr; }

private:
    friend class BusMemory;
    Pin(BusMemory* memory, model::BusAddress address) : memory_(memory), address_(address) {}

    BusMemory* memory_ = nullptr;
    model::BusAddress address_ = 0;
};

class BusMemory final : public model::HostMemory {
public:
    // `now` tells the model's time. `written` is called after each DMA write into a program's memory.
    // With `batches`, such a write reaches the program only when they are settled.
    BusMemory(std::function<Time()> now, std::function<void(const DmaWrite&)> written,
              OpenBatches* batches = nullptr);
    ~BusMemory() override;

    // Returns no pin if the bus has no room. Reads pass through `filter`, which must outlive the pin.
    Pin pin(std::shared_ptr<AddressSpace> space, UserAddress address, std::size_t size, MemoryUse use,
            PostFilter* filter = nullptr);
    // Zeroed memory that belongs to the kernel.
    Pin allocate(std::size_t size);
    std::size_t pin_count() const { return ranges_.size() - free_windows_.size(); }

    // The program is about to unmap this range. As on a card, pinned pages live on out of its sight.
    void detach(AddressSpace& space, UserAddress address, std::size_t size);
    // Called when that happens to a region.
    std::function<void()> on_orphan;
    // If it has happened to any of these bytes: where their whole pin began and ended in the program.
    std::optional<std::pair<UserAddress, UserAddress>> orphaned_pin(model::BusAddress address,
                                                                    std::size_t size) const;
    // In whole pages, and once for each pin, as Linux counts.
    std::uint64_t pinned_bytes(const AddressSpace& space) const;
    // The starts and ends of the runs of pages that hold payload, in order.
    std::vector<std::pair<UserAddress, UserAddress>> registered_pages(const AddressSpace& space) const;

    bool read(model::BusAddress address, void* destination, std::size_t size) override;
    bool write(model::BusAddress address, const void* source, std::size_t size) override;
    int numa_node(model::BusAddress address) const override;
    Outlook watch(model::BusAddress address, const std::function<void()>& wake) override;

private:
    friend class Pin;
    struct Range;
    // The space, log2 of the size, the start, and the window. Among ranges of like size, those that overlap
    // an address start close to it, so a search never walks past the others.
    using IndexEntry = std::tuple<const AddressSpace*, std::uint32_t, UserAddress, std::size_t>;

    Pin place(std::unique_ptr<Range> range);
    void release(model::BusAddress address);
    bool can_batch(const Range& range);
    Range* resolve(model::BusAddress address, std::size_t size, UserAddress& first_byte) const;

    std::function<Time()> now_;
    std::function<void(const DmaWrite&)> written_;
    std::optional<DmaBatch> batch_;
    std::vector<std::unique_ptr<Range>> ranges_;  // each has a window of the bus to itself
    std::deque<std::size_t> free_windows_;
    std::set<IndexEntry> index_;
};

}  // namespace hcasim::host
