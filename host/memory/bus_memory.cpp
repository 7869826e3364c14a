#include "host/memory/bus_memory.h"

#include <algorithm>
#include <boost/icl/interval_set.hpp>
#include <map>

#include "hcasim/mlx4/ring.h"
#include "host/memory/future_stores.h"
#include "host/memory/orphaned_pages.h"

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

}  // namespace

struct BusMemory::Range {
    struct Orphan {
        UserAddress end = 0;
        std::shared_ptr<OrphanedPages> pages;
    };

    // Calls visit(from, to, pages) for each stretch, with null for one that the program still maps. Stops at
    // the first call that returns false.
    template <typename Visit>
    bool for_each_stretch(UserAddress from, UserAddress to, Visit visit) const {
        auto next = orphans.upper_bound(from);
        if (next != orphans.begin() && std::prev(next)->second.end > from) {
            --next;
        }
        while (from < to) {
            UserAddress until = next == orphans.end() ? to : std::min(to, next->first);
            OrphanedPages* pages = nullptr;
            if (until <= from) {
                until = std::min(to, next->second.end);
                pages = (next++)->second.pages.get();
            }
            if (!visit(from, until, pages)) {
                return false;
            }
            from = until;
        }
        return true;
    }

    void orphan(UserAddress from, UserAddress to, const std::shared_ptr<OrphanedPages>& pages) {
        std::map<UserAddress, Orphan> added;
        for_each_stretch(std::max(from, start), std::min(to, end),
                         [&](UserAddress first, UserAddress until, const OrphanedPages* earlier) {
                             if (earlier == nullptr) {
                                 pages->adopt(*space, first, until);
                                 added[first] = {until, pages};
                             }
                             return true;
                         });
        orphans.merge(added);
    }

    IndexEntry index_entry(std::size_t window) const {
        return {space.get(), mlx4::ceil_log2(end - start), start, window};
    }

    std::shared_ptr<AddressSpace> space;
    UserAddress start = 0;
    UserAddress end = 0;
    MemoryUse use = MemoryUse::payload;
    PostFilter* filter = nullptr;
    std::map<UserAddress, Orphan> orphans;  // by their start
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
        batch_.emplace(*batches);
    }
}

BusMemory::~BusMemory() = default;

Pin BusMemory::pin(std::shared_ptr<AddressSpace> space, UserAddress address, std::size_t size, MemoryUse use,
                   PostFilter* filter) {
    if (size > window_bytes - page_bytes || address + size < address) {
        return {};
    }
    PinnedHomes homes = space->placement.pin(address, address + size);
    return place(std::make_unique<Range>(
        Range{std::move(space), address, address + size, use, filter, {}, std::move(homes)}));
}

// The kernel's memory is pages that no program maps, which is just what an orphan is.
Pin BusMemory::allocate(std::size_t size) {
    auto range = std::make_unique<Range>();
    range->end = size;
    range->orphans[0] = {size, std::make_shared<OrphanedPages>()};
    return place(std::move(range));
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
    index_.insert(range->index_entry(window));
    ranges_[window] = std::move(range);
    return {this, address};
}

void BusMemory::release(model::BusAddress address) {
    const std::size_t window = window_of(address);
    index_.erase(ranges_[window]->index_entry(window));
    ranges_[window].reset();
    free_windows_.push_back(window);
}

void BusMemory::detach(AddressSpace& space, UserAddress address, std::size_t size) {
    // Unmapping takes the whole of the last page.
    const UserAddress end = (address + size + page_bytes - 1) / page_bytes * page_bytes;
    if (size == 0 || end <= address) {
        return;
    }
    space.placement.forget(address, end);
    std::shared_ptr<OrphanedPages> pages;  // shared, as pins of one page go on seeing each other's writes
    auto entry = index_.lower_bound({&space, 0, 0, 0});
    while (entry != index_.end() && std::get<0>(*entry) == &space) {
        const std::uint32_t log_size = std::get<1>(*entry);
        const UserAddress earliest = address - std::min<UserAddress>(address, 1ULL << log_size);
        const auto past = index_.lower_bound({&space, log_size, end, 0});
        for (entry = index_.lower_bound({&space, log_size, earliest, 0}); entry != past; ++entry) {
            if (!pages) {
                pages = std::make_shared<OrphanedPages>();
            }
            Range& range = *ranges_[std::get<3>(*entry)];
            range.orphan(address, end, pages);
            if (range.use == MemoryUse::payload && !range.orphans.empty() && on_orphan) {
                on_orphan();
            }
        }
        entry = index_.lower_bound({&space, log_size + 1, 0, 0});
    }
}

std::optional<std::pair<UserAddress, UserAddress>> BusMemory::orphaned_pin(model::BusAddress address,
                                                                           std::size_t size) const {
    UserAddress first = 0;
    const Range* range = resolve(address, size, first);
    const auto is_mapped = [](UserAddress, UserAddress, const OrphanedPages* pages) {
        return pages == nullptr;
    };
    if (range == nullptr || !range->space || range->for_each_stretch(first, first + size, is_mapped)) {
        return std::nullopt;
    }
    return std::pair(range->start, range->end);
}

std::uint64_t BusMemory::pinned_bytes(const AddressSpace& space) const {
    std::uint64_t pages = 0;
    for (auto entry = index_.lower_bound({&space, 0, 0, 0});
         entry != index_.end() && std::get<0>(*entry) == &space; ++entry) {
        const Range& range = *ranges_[std::get<3>(*entry)];
        pages += (range.end + page_bytes - 1) / page_bytes - range.start / page_bytes;
    }
    return pages * page_bytes;
}

std::vector<std::pair<UserAddress, UserAddress>> BusMemory::registered_pages(
    const AddressSpace& space) const {
    boost::icl::interval_set<UserAddress> pages;
    for (auto entry = index_.lower_bound({&space, 0, 0, 0});
         entry != index_.end() && std::get<0>(*entry) == &space; ++entry) {
        const Range& range = *ranges_[std::get<3>(*entry)];
        const auto add_mapped = [&](UserAddress from, UserAddress to, const OrphanedPages* orphans) {
            if (orphans == nullptr) {
                pages += boost::icl::interval<UserAddress>::right_open(from / page_bytes,
                                                                       (to + page_bytes - 1) / page_bytes);
            }
            return true;
        };
        if (range.use == MemoryUse::payload) {
            range.for_each_stretch(range.start, range.end, add_mapped);
        }
    }
    std::vector<std::pair<UserAddress, UserAddress>> runs;
    for (const auto& run : pages) {
        runs.emplace_back(run.lower() * page_bytes, run.upper() * page_bytes);
    }
    return runs;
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

bool BusMemory::can_batch(const Range& range) {
    return batch_ && !range.space->runs_concurrently;
}

bool BusMemory::read(model::BusAddress address, void* destination, std::size_t size) {
    UserAddress first = 0;
    const Range* range = resolve(address, size, first);
    auto* bytes = static_cast<std::uint8_t*>(destination);
    const auto read_stretch = [&](UserAddress from, UserAddress to, const OrphanedPages* pages) {
        if (pages == nullptr) {
            std::uint8_t* part = bytes + (from - first);
            return can_batch(*range) ? batch_->read(range->space, from, part, to - from,
                                                    range->orphans.empty() ? range->end : to,
                                                    range->use == MemoryUse::payload)
                                     : range->space->read(from, part, to - from);
        }
        pages->read(from, bytes + (from - first), to - from);
        return true;
    };
    if (range == nullptr || !range->for_each_stretch(first, first + size, read_stretch)) {
        return false;
    }
    if (range->filter != nullptr) {
        range->filter->apply(first - range->start, bytes, size, now_());
    }
    return true;
}

bool BusMemory::write(model::BusAddress address, const void* source, std::size_t size) {
    UserAddress first = 0;
    const Range* range = resolve(address, size, first);
    const auto* bytes = static_cast<const std::uint8_t*>(source);
    bool visible = false;
    const auto write_stretch = [&](UserAddress from, UserAddress to, OrphanedPages* pages) {
        if (pages == nullptr) {
            visible = true;
            if (!can_batch(*range)) {
                return range->space->write(from, bytes + (from - first), to - from);
            }
            batch_->write(range->space, from, bytes + (from - first), to - from,
                          range->use == MemoryUse::payload);
            return true;
        }
        pages->write(from, bytes + (from - first), to - from);
        return true;
    };
    if (range == nullptr || !range->for_each_stretch(first, first + size, write_stretch)) {
        return false;
    }
    if (visible && written_) {
        written_({*range->space, first, size, range->use});
    }
    return true;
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
