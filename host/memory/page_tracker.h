// A card is given physical pages, and goes on using them whatever a program does to its mappings. We reach
// memory by address, so this follows the pinned pages of one node through every such change:
//  - Private pages are copied out before they are unmapped, since nobody else can see them. If they turn up
//    again, because the call moved them or failed, DMA goes on at their new address.
//  - Shared pages get a spare mapping before the program's is unmapped or protected.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "host/memory/pinned_pages.h"

namespace hcasim::host {

// Ranges are whole pages, from a start up to an end.
class PageTracker {
public:
    using Span = std::pair<UserAddress, UserAddress>;
    // Names one call of `detach` that found pinned pages. It is never 0.
    using Receipt = std::int64_t;

    // Where a program sees some bytes of a shared object.
    struct Sighting {
        AddressSpace& space;
        UserAddress address;
        std::size_t size;
    };

    explicit PageTracker(std::function<void()> on_orphan) : on_orphan_(std::move(on_orphan)) {}

    // The pages must stay where they are until they are removed.
    void add(PinnedPages& pages, bool is_payload);
    void remove(PinnedPages& pages);

    // A part of the range that needs a spare mapping. It is named until `note_spare` has been told of it.
    std::optional<Span> find_need_of_spare(AddressSpace& space, Span range);
    // `spare` is 0 if none could be made.
    void note_spare(AddressSpace& space, Span range, UserAddress spare);

    // The program is about to lose the private pages of the range. Returns 0 if none is pinned.
    Receipt detach(AddressSpace& space, Span range);
    // Those of them that were in `range` are now mapped from `address` on.
    void reattach(AddressSpace& space, Receipt receipt, Span range, UserAddress address);
    // The object has given up the pages at these offsets.
    void cut(const SharedObject& object, Span offsets);

    // Visits the mappings, spare ones too, that hold any of the bytes from `from` to `to` of a shared run.
    void for_each_sighting(const PinnedRun& run, UserAddress from, UserAddress to,
                           const std::function<void(const Sighting&)>& visit) const;
    // In whole pages, and once for each pin, as Linux counts.
    std::uint64_t pinned_bytes(const AddressSpace& space) const;
    // The pages in which the program can see payload come and go, in order.
    std::vector<Span> registered_pages(const AddressSpace& space) const;

    // Visits the node's programs, with their shared mappings up to date.
    std::function<void(const std::function<void(AddressSpace&)>&)> for_each_space;

private:
    // The space, log2 of the span's size, and its start. Among spans of like size, those that overlap an
    // address start close to it, so a search never walks past the others.
    using IndexEntry = std::tuple<const AddressSpace*, std::uint32_t, UserAddress, PinnedPages*>;

    static IndexEntry entry_of(PinnedPages& pages);
    void change_at(const AddressSpace& space, Span range,
                   const std::function<void(PinnedRun&, bool is_payload)>& change);

    std::function<void()> on_orphan_;
    std::map<IndexEntry, bool> index_;  // with whether it is payload
    std::set<PinnedPages*> sharers_;    // those with shared pages
    Receipt latest_receipt_ = 0;
};

}  // namespace hcasim::host
