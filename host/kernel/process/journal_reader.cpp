#include "host/kernel/process/journal_reader.h"
#include "host/profiler/profiler.h"

#include <algorithm>
#include <cstring>

namespace hcasim::host {

void read_journal(Thread& thread, Time now) {
    constexpr std::uint32_t capacity = protocol::Slot::journal_cells;
    if (thread.slot == nullptr) {
        return;
    }
    protocol::Slot& slot = *thread.slot;
    const std::uint32_t end = slot.journal_written.load(std::memory_order_acquire);
    if (end == thread.journal_read) {
        return;
    }
    std::uint32_t left = end - thread.journal_read <= capacity ? end - thread.journal_read : 0;
    // On the real clock the stores are in memory already, so they happen now.
    const bool is_free = thread.state == Thread::State::free;
    const Time latest = is_free ? now : std::clamp(slot.clock, now, never);
    const Time shift = is_free ? now - std::clamp(slot.clock, Time{}, never) : Time{};

    std::array<std::uint8_t, protocol::max_mmio_bytes>
        bytes;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    while (left > 0) {
        DriverEvent event = slot.journal[(end - left--) % capacity];
        const std::uint32_t cells = protocol::cells_for(event.size);
        if (event.size > bytes.size() || cells > left) {
            break;
        }
        for (std::uint32_t cell = 0; cell < cells; ++cell) {
            std::memcpy(&bytes[cell * sizeof event], &slot.journal[(end - left--) % capacity], sizeof event);
        }
        const Time earliest = event.kind == DriverEvent::Kind::mmio_write ? now : Time{};
        event.ended = std::clamp(std::clamp(event.ended, Time{}, never) + shift, earliest, latest);
        event.started = std::clamp(std::clamp(event.started, Time{}, never) + shift, Time{}, event.ended);
        Profiler* profiler = thread.process.profiler;
        const ProgramOrigin origin = profiler != nullptr ? profiler->note(thread, event, bytes.data())
                                                         : ProgramOrigin{nullptr, thread.core};
        File* closed = thread.process.file(protocol::key_after_close(event.descriptor));
        if (File* file = closed != nullptr ? closed : thread.process.file(event.descriptor)) {
            file->replay(event, bytes.data(), origin);
        }
    }
    thread.journal_read = end;
    slot.journal_read.store(end, std::memory_order_release);
}

}  // namespace hcasim::host
