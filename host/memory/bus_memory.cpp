#include "host/memory/bus_memory.h"

#include <algorithm>

#include "host/memory/future_stores.h"

namespace hcasim::host {
namespace {

// The upper bits of a bus address choose a window. The lowest addresses belong to none.
constexpr unsigned window_bits = 42;
constexpr std::uint64_t window_bytes = 1ULL << window_bits;
constexpr std::size_t window_count = (1ULL << (64 - window_bits)) - 1;
// DMA may still be on its way to a released window, so this many others are reused before it.
constexpr std::size_t resting_windows = 4096;

std::size_t window_of(model::BusAddress address) {
    return (address >> window_bits) - 1;
}

bool is_at_its_address(const PinnedPages& pages, const PinnedRun& run) {
    return run.is_mapped() && !pages.space->has_ended();
}

}  // namespace

struct BusMemory::Range : PinnedPages {
    using PinnedPages::PinnedPages;

    MemoryUse use = MemoryUse::payload;
    PostFilter* filter = nullptr;
    PinnedHomes homes;
};

Pin::~Pin() {
    if (memory_ != nullptr) {
        memory_->release(address_);
    }
}

BusMemory::BusMemory(std::function<Time()> now, std::function<void(const DmaWrite&)> written,
                     OpenBatches* batches)
    : now_(std::move(now)), written_(std::move(written)) {
    if (batches != nullptr) {
        batch_.emplace(*batches).on_missed_write = [this](const AddressSpace& space, UserAddress address,
                                                          std::size_t size) {
            note_miss(space, address, size, true);
        };
    }
}

BusMemory::~BusMemory() = default;

Pin BusMemory::pin(std::shared_ptr<AddressSpace> space, UserAddress address, std::size_t size, MemoryUse use,
                   PostFilter* filter) {
    if (size > window_bytes - page_bytes || address + size < address) {
        return {};
    }
    auto range = std::make_unique<Range>(std::move(space), address, address + size);
    range->use = use;
    range->filter = filter;
    range->homes = range->space->placement.pin(address, address + size);
    return place(std::move(range));
}

Pin BusMemory::allocate(std::size_t size) {
    return place(std::make_unique<Range>(nullptr, 0, size));
}

Pin BusMemory::place(std::unique_ptr<Range> range) {
    std::size_t window = ranges_.size();
    if (free_windows_.size() > resting_windows) {
        window = free_windows_.front();
        free_windows_.pop_front();
    } else if (window < window_count) {
        ranges_.emplace_back();
    } else {
        return {};
    }
    const model::BusAddress address = (window + 1) * window_bytes + range->start % page_bytes;
    tracker_.add(*range, range->space && range->use == MemoryUse::payload);
    ranges_[window] = std::move(range);
    return {this, address};
}

void BusMemory::release(model::BusAddress address) {
    const std::size_t window = window_of(address);
    tracker_.remove(*ranges_[window]);
    ranges_[window].reset();
    free_windows_.push_back(window);
}

std::optional<PageTracker::Span> BusMemory::orphaned_pin(model::BusAddress address, std::size_t size) const {
    UserAddress first = 0;
    const Range* range = resolve(address, size, first);
    // What is lost is told as such.
    const auto is_no_orphan = [&](const PinnedRun& run, UserAddress from, UserAddress to) {
        if (!run.spare) {
            return !run.orphans;
        }
        bool is_in_sight = false;
        tracker_.for_each_sighting(run, from, to, [&](const PageTracker::Sighting& seen) {
            is_in_sight = is_in_sight || !seen.space.shared.is_spare(seen.address);
        });
        return is_in_sight;
    };
    if (range == nullptr || !range->space || range->for_each_part(first, first + size, is_no_orphan)) {
        return std::nullopt;
    }
    return std::pair(range->start, range->end);
}

std::pair<const AddressSpace*, UserAddress> BusMemory::origin_of(model::BusAddress address) const {
    UserAddress byte = 0;
    const Range* range = resolve(address, 0, byte);
    return {range != nullptr ? range->space.get() : nullptr, byte};
}

BusMemory::Range* BusMemory::resolve(model::BusAddress address, std::size_t size,
                                     UserAddress& first_byte) const {
    const std::size_t window = window_of(address);
    Range* range = window < ranges_.size() ? ranges_[window].get() : nullptr;
    if (range == nullptr) {
        return nullptr;
    }
    first_byte = range->start - range->start % page_bytes + address % window_bytes;
    const bool inside =
        first_byte >= range->start && first_byte <= range->end && size <= range->end - first_byte;
    return inside ? range : nullptr;
}

bool BusMemory::can_batch(const AddressSpace& space) const {
    return batch_ && !space.runs_concurrently;
}

bool BusMemory::read(model::BusAddress address, void* destination, std::size_t size) {
    UserAddress first = 0;
    const Range* range = resolve(address, size, first);
    auto* bytes = static_cast<std::uint8_t*>(destination);
    const auto read_run = [&](const PinnedRun& run, UserAddress from, UserAddress to) {
        return read_part(*range, run, from, to, bytes + (from - first));
    };
    if (range == nullptr || !range->for_each_part(first, first + size, read_run)) {
        return false;
    }
    if (range->filter != nullptr) {
        range->filter->apply(first - range->start, bytes, size, now_());
    }
    return true;
}

bool BusMemory::read_part(const Range& range, const PinnedRun& run, UserAddress from, UserAddress to,
                          std::uint8_t* bytes) {
    const UserAddress address = from + run.shift;
    const std::size_t size = to - from;
    const bool is_payload = range.use == MemoryUse::payload;
    if (run.orphans) {
        run.orphans->read(address, bytes, size);
        return true;
    }
    const bool is_read = !is_at_its_address(range, run) ? copy_adrift(run, from, to, bytes, false)
                         : can_batch(*range.space)
                             ? batch_->read(range.space, address, bytes, size, run.present_end(), is_payload)
                             : range.space->read(address, bytes, size);
    if (!is_read && is_payload) {
        note_miss(*range.space, from, size, false);
    }
    return is_read;
}

bool BusMemory::write(model::BusAddress address, const void* source, std::size_t size) {
    UserAddress first = 0;
    const Range* range = resolve(address, size, first);
    const auto write_run = [&](const PinnedRun& run, UserAddress from, UserAddress to) {
        return write_part(*range, run, from, to, static_cast<const std::uint8_t*>(source) + (from - first));
    };
    return range != nullptr && range->for_each_part(first, first + size, write_run);
}

bool BusMemory::write_part(const Range& range, const PinnedRun& run, UserAddress from, UserAddress to,
                           const std::uint8_t* bytes) {
    const UserAddress address = from + run.shift;
    const std::size_t size = to - from;
    const bool is_payload = range.use == MemoryUse::payload;
    if (run.orphans) {
        run.orphans->write(address, bytes, size);
        return true;
    }
    bool is_written = true;
    if (!is_at_its_address(range, run)) {
        is_written = copy_adrift(run, from, to, const_cast<std::uint8_t*>(bytes), true);
    } else if (can_batch(*range.space)) {
        batch_->write(range.space, address, bytes, size, is_payload);
    } else {
        is_written = range.space->write(address, bytes, size);
    }
    if (is_written) {
        announce_write(range, run, from, to);
    } else if (is_payload) {
        note_miss(*range.space, from, size, true);
    }
    return is_written;
}

// Each page may be in another program's sight.
bool BusMemory::copy_adrift(const PinnedRun& run, UserAddress from, UserAddress to, std::uint8_t* bytes,
                            bool is_write) {
    if (batch_) {
        batch_->settle();
    }
    bool is_copied = true;
    for (UserAddress next = from, until = 0; is_copied && next < to; next = until) {
        until = std::min(to, next - next % page_bytes + page_bytes);
        is_copied = false;
        tracker_.for_each_sighting(run, next, until, [&](const PageTracker::Sighting& seen) {
            std::uint8_t* part = bytes + (next - from);
            is_copied = is_copied || (is_write ? seen.space.write(seen.address, part, seen.size)
                                               : seen.space.read(seen.address, part, seen.size));
        });
    }
    return is_copied;
}

// A thread may be waiting for the write at any address at which its program maps the page.
void BusMemory::announce_write(const Range& range, const PinnedRun& run, UserAddress from,
                               UserAddress to) const {
    if (!written_) {
        return;
    }
    const bool is_direct = is_at_its_address(range, run);
    if (is_direct) {
        written_({*range.space, from + run.shift, to - from, range.use});
    }
    if (run.object) {
        tracker_.for_each_sighting(run, from, to, [&](const PageTracker::Sighting& seen) {
            if (!is_direct || &seen.space != range.space.get() || seen.address != from + run.shift) {
                written_({seen.space, seen.address, seen.size, range.use});
            }
        });
    }
}

// A card stops too, a moment after its program has been killed.
void BusMemory::note_miss(const AddressSpace& space, UserAddress address, std::size_t size,
                          bool is_write) const {
    if (!space.is_dying()) {
        on_missed_dma({address, size, is_write, space.has_ended()});
    }
}

// The kernel's own memory is on NUMA node 0.
int BusMemory::numa_node(model::BusAddress address) const {
    UserAddress byte = 0;
    const Range* range = resolve(address, 0, byte);
    return range != nullptr ? range->homes.node_at(byte) : 0;
}

// A pin's filter hears of every post from the journal.
BusMemory::Outlook BusMemory::watch(model::BusAddress address, const std::function<void()>& wake) {
    UserAddress byte = 0;
    const Range* range = resolve(address, 0, byte);
    if (range == nullptr || range->filter == nullptr) {
        return Outlook::unknown;
    }
    if (range->filter->has_posts_after(now_())) {
        return Outlook::changing;
    }
    range->filter->watch(wake);
    return Outlook::steady;
}

}  // namespace hcasim::host
