// A card goes on using pinned pages, whatever becomes of their mappings. So the simulator hears of a call
// before it takes pages away: see host/memory/page_tracker.h.
#pragma once

#include <optional>

#include "host/preload/thread.h"

namespace hcasim::preload {

inline constexpr long memory_page_size = 4096;

constexpr long round_to_page(long size) {
    return static_cast<long>((static_cast<unsigned long>(size) + memory_page_size - 1) & -memory_page_size);
}

// Whether the simulator knows of any pages, by a pin or by their NUMA node.
inline bool are_pages_followed() {
    return process.opened_device || process.chooses_places;
}

// Follows each call that made a shared mapping.
void note_shared_mapping();
bool has_mapped_shared_memory();

// Lives from before such a call until after it.
class PagesAtRisk {
public:
    PagesAtRisk(long address, long size, protocol::PageFate fate = protocol::PageFate::unmapped);
    ~PagesAtRisk();
    PagesAtRisk(const PagesAtRisk&) = delete;
    PagesAtRisk& operator=(const PagesAtRisk&) = delete;

    // The first `size` bytes are now at `address`.
    void moved(long address, long size) const;
    void stayed() const { moved(address_, size_); }
    // Passes on the result of a call that leaves the pages alone if it fails.
    long unless_failed(long result) const;

private:
    long make_spare(long start, long size) const;

    long address_;
    long size_;
    protocol::PageFate fate_;
    long receipt_ = 0;
    std::optional<Hook> hook_;
};

}  // namespace hcasim::preload
