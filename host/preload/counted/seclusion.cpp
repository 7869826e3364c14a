#include "host/preload/counted/seclusion.h"

#include <sys/mman.h>

#include <algorithm>

#include "host/preload/cache/mappings.h"
#include "host/preload/counted/counted_thread.h"
#include "host/preload/syscall.h"
#include "host/preload/thread.h"

namespace hcasim::preload {
namespace {

using protocol::AddressRange;

constexpr Time least_gain = std::chrono::microseconds(10);

struct LockedRange {
    AddressRange range;
    int protection = 0;
};

// One for the process, as only the thread with the baton can be secluded.
struct Seclusion {
    const OwnThread* thread = nullptr;
    Time horizon{};
    Time block_horizon{};
    bool has_lent_signal_stack = false;
    std::size_t count = 0;
    std::array<LockedRange, 2 * protocol::Slot::most_ranges> locked{};
};
Seclusion seclusion;

// The kernel, and the handler of the fault, need the thread's own storage.
bool holds_thread_storage(AddressRange range) {
    constexpr std::uint64_t margin = 4096;
    return range.begin < address_of(__builtin_thread_pointer()) + margin &&
           address_of(&thread) - margin < range.end;
}

bool list_protections(const protocol::Slot& slot) {
    seclusion.count = 0;
    for (AddressRange rest : ArrayView<const AddressRange>{slot.ranges.data(), slot.range_count}) {
        while (rest.begin < rest.end) {
            const MappedRange* mapping = mapping_at(rest.begin);
            if (mapping == nullptr || (mapping->protection & PROT_EXEC) != 0 || holds_thread_storage(rest) ||
                seclusion.count == seclusion.locked.size()) {
                return false;
            }
            const std::uint64_t end = std::min(rest.end, mapping->end);
            seclusion.locked[seclusion.count++] = {{rest.begin, end}, mapping->protection};
            rest.begin = end;
        }
    }
    return true;
}

bool protect(AddressRange range, int protection) {
    return !failed(raw(SYS_mprotect, range.begin, range.end - range.begin, protection));
}

// The program's stack may be a fibre's, with no room for a signal frame, or be locked itself.
void lend_signal_stack() {
    stack_t stack{};
    raw(SYS_sigaltstack, nullptr, &stack);
    seclusion.has_lent_signal_stack = (stack.ss_flags & SS_DISABLE) != 0;
    if (seclusion.has_lent_signal_stack) {
        stack = {counted_thread->signal_stack.data(), 0, counted_thread->signal_stack.size()};
        raw(SYS_sigaltstack, &stack, nullptr);
    }
}

}  // namespace

void seclude() {
    protocol::Slot& slot = *thread.slot;
    if (failed(ask(protocol::Call::list_regions).value) ||
        slot.secluded_horizon < slot.block_horizon.load() + least_gain || thread.deferred_signals != 0 ||
        !list_protections(slot)) {
        return;
    }
    seclusion.thread = &thread;
    seclusion.horizon = slot.horizon;
    seclusion.block_horizon = slot.block_horizon;
    lend_signal_stack();
    for (const LockedRange& locked : ArrayView<const LockedRange>{seclusion.locked.data(), seclusion.count}) {
        if (!protect(locked.range, PROT_NONE)) {
            end_seclusion();
            return;
        }
    }
    slot.horizon = slot.secluded_horizon;
    slot.block_horizon = slot.secluded_horizon;
    thread.was_secluded = true;
}

bool is_secluded() {
    return seclusion.thread == &thread;
}

bool has_locked_regions() {
    return is_secluded() && seclusion.count > 0;
}

void unlock_regions() {
    for (; seclusion.count > 0; --seclusion.count) {
        const LockedRange& locked = seclusion.locked[seclusion.count - 1];
        protect(locked.range, locked.protection);
    }
    thread.slot->horizon = seclusion.horizon;
    thread.slot->block_horizon = seclusion.block_horizon;
}

void end_seclusion() {
    if (!is_secluded()) {
        return;
    }
    unlock_regions();
    if (seclusion.has_lent_signal_stack) {
        const stack_t none{nullptr, SS_DISABLE, 0};
        raw(SYS_sigaltstack, &none, nullptr);
    }
    seclusion.thread = nullptr;
}

}  // namespace hcasim::preload
