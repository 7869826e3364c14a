#include "host/preload/calls/pinned_memory.h"

#include <sys/mman.h>

#include <atomic>

#include "host/preload/syscall.h"

namespace hcasim::preload {
namespace {

std::atomic<bool> has_shared_mappings{false};
// Far from where Linux puts mappings, so that the program's own get the addresses that they would have had.
std::atomic<long> next_spare_address{0x2f00'0000'0000};

void count_mapping_change() {
    if (has_shared_mappings) {
        ++process.block->mapping_changes;
    }
}

}  // namespace

void note_shared_mapping() {
    has_shared_mappings = true;
    count_mapping_change();
}

bool has_mapped_shared_memory() {
    return has_shared_mappings;
}

PagesAtRisk::PagesAtRisk(long address, long size, protocol::PageFate fate)
    : address_(address), size_(round_to_page(size)), fate_(fate) {
    if (!are_pages_followed() || size_ <= 0 || address % memory_page_size != 0) {
        return;
    }
    hook_.emplace();
    for (;;) {
        const protocol::Reply& reply =
            ask(protocol::Call::pages_at_risk, {address_, size_, static_cast<std::int64_t>(fate)});
        const auto [start, end] = reply.extra;
        if (start == end) {
            receipt_ = reply.value;
            break;
        }
        ask(protocol::Call::pages_spared, {start, end - start, make_spare(start, end - start)});
    }
    for (protocol::Slot& slot = *thread.slot; slot.range_count > 0;) {
        const protocol::AddressRange& idle = slot.ranges[--slot.range_count];
        raw(SYS_munmap, idle.begin, idle.end - idle.begin);
        count_mapping_change();
    }
}

PagesAtRisk::~PagesAtRisk() {
    if (fate_ == protocol::PageFate::unmapped || fate_ == protocol::PageFate::detached) {
        count_mapping_change();
    }
}

// Returns 0 if Linux will not map these pages twice.
long PagesAtRisk::make_spare(long start, long size) const {
    const long place = raw(SYS_mmap, next_spare_address.fetch_add(size + memory_page_size), size, PROT_NONE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (failed(place)) {
        return 0;
    }
    const bool is_at_risk = place < address_ + size_ && address_ < place + size;
    // With no old size, mremap leaves the first mapping as it is.
    if (is_at_risk || failed(raw(SYS_mremap, start, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, place))) {
        raw(SYS_munmap, place, size);
        return 0;
    }
    raw(SYS_madvise, place, size, MADV_DONTFORK);
    count_mapping_change();
    return place;
}

void PagesAtRisk::moved(long address, long size) const {
    if (receipt_ != 0) {
        ask(protocol::Call::pages_returned, {address_, size, address, receipt_});
    }
}

long PagesAtRisk::unless_failed(long result) const {
    if (failed(result)) {
        stayed();
    }
    return result;
}

}  // namespace hcasim::preload
