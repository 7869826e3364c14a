#include "host/preload/journal.h"

#include <algorithm>

#include "host/preload/thread.h"

namespace hcasim::preload {

void write_journal(const DriverEvent& event, const void* bytes) {
    constexpr std::uint32_t capacity = protocol::Slot::journal_cells;
    protocol::Slot& slot = *thread.slot;
    const std::uint32_t extra_cells = protocol::cells_for(event.size);
    std::uint32_t next = slot.journal_written.load(std::memory_order_relaxed);
    if (next + 1 + extra_cells - slot.journal_read.load(std::memory_order_acquire) > capacity) {
        flush_journal();
    }
    slot.journal[next++ % capacity] = event;
    for (std::size_t offset = 0; offset < event.size; offset += sizeof event) {
        __builtin_memcpy(static_cast<void*>(&slot.journal[next++ % capacity]),
                         static_cast<const char*>(bytes) + offset,
                         std::min(sizeof event, event.size - offset));
    }
    slot.journal_written.store(next, std::memory_order_release);

    const bool is_doorbell = event.kind == DriverEvent::Kind::mmio_write;
    if (is_doorbell || event.kind == DriverEvent::Kind::receive_posted) {
        // The adapter may now answer. It answers a receive only if the QP has failed, by flushing it. That is
        // too rare to be worth a hand-off each time, so the thread may learn of it a little late.
        constexpr Time flush_delay = std::chrono::microseconds(50);
        const Time answer = event.ended + (is_doorbell ? settings().lookahead - Time{1} : flush_delay);
        const auto bring_forward = [&](std::atomic<Time>& horizon) {
            horizon.store(std::min(horizon.load(std::memory_order_relaxed), answer),
                          std::memory_order_relaxed);
        };
        bring_forward(slot.io_horizon);
        bring_forward(slot.poll_horizon);
        if (slot.gets_only_completions == 0) {
            bring_forward(slot.horizon);
            bring_forward(slot.block_horizon);
        }
    }
}

}  // namespace hcasim::preload
