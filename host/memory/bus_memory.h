// Resolves a node's bus addresses to the pinned pages of its programs, or to the kernel's own memory.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "hcasim/host_memory.h"
#include "hcasim/time.h"
#include "host/memory/address_space.h"
#include "host/memory/dma_batch.h"
#include "host/memory/page_tracker.h"

namespace hcasim::host {

enum class MemoryUse { payload, work_queue, completion_queue };

struct DmaWrite {
    const AddressSpace& space;
    UserAddress address;
    std::size_t size;
    MemoryUse use;
};

// It was for pinned pages that a card would reach, and we cannot.
struct MissedDma {
    UserAddress address = 0;
    std::size_t size = 0;
    bool is_write = false;
    bool program_ended = false;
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

    PageTracker& pages() { return tracker_; }
    std::uint64_t pinned_bytes(const AddressSpace& space) const { return tracker_.pinned_bytes(space); }
    // If no program maps some of these bytes any more: where their whole pin began and ended.
    std::optional<PageTracker::Span> orphaned_pin(model::BusAddress address, std::size_t size) const;
    // The program that pinned the byte, and the address that it had there.
    std::pair<const AddressSpace*, UserAddress> origin_of(model::BusAddress address) const;

    // Called when the pages of a region may have gone out of every program's sight.
    std::function<void()> on_orphan = [] {};
    std::function<void(const MissedDma&)> on_missed_dma = [](const MissedDma&) {};

    bool read(model::BusAddress address, void* destination, std::size_t size) override;
    bool write(model::BusAddress address, const void* source, std::size_t size) override;
    int numa_node(model::BusAddress address) const override;
    Outlook watch(model::BusAddress address, const std::function<void()>& wake) override;

private:
    friend class Pin;
    struct Range;

    Pin place(std::unique_ptr<Range> range);
    void release(model::BusAddress address);
    bool can_batch(const AddressSpace& space) const;
    bool read_part(const Range& range, const PinnedRun& run, UserAddress from, UserAddress to,
                   std::uint8_t* bytes);
    bool write_part(const Range& range, const PinnedRun& run, UserAddress from, UserAddress to,
                    const std::uint8_t* bytes);
    bool copy_adrift(const PinnedRun& run, UserAddress from, UserAddress to, std::uint8_t* bytes,
                     bool is_write);
    void announce_write(const Range& range, const PinnedRun& run, UserAddress from, UserAddress to) const;
    void note_miss(const AddressSpace& space, UserAddress address, std::size_t size, bool is_write) const;
    Range* resolve(model::BusAddress address, std::size_t size, UserAddress& first_byte) const;

    std::function<Time()> now_;
    std::function<void(const DmaWrite&)> written_;
    std::optional<DmaBatch> batch_;
    std::vector<std::unique_ptr<Range>> ranges_;  // each has a window of the bus to itself
    std::deque<std::size_t> free_windows_;
    PageTracker tracker_{[this] { on_orphan(); }};
};

}  // namespace hcasim::host
