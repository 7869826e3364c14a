// A thread's clock, and its side of the baton.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "host/preload/process.h"
#include "host/protocol/protocol.h"

namespace hcasim::preload {

// What the latest call of a counted thread came to, if it changed nothing.
struct LatestCall {
    std::uint32_t wakers = 0;  // of a look that found nothing
    Time looked_at{};
    bool has_read_clock = false;
};

struct OwnThread {
    protocol::Slot* slot = nullptr;
    int depth = 0;  // of hooks; while above 0, signals wait
    std::uint64_t deferred_signals = 0;
    bool is_in_trap = false;        // signals wait for the return to the program's system call
    void* guarded_frame = nullptr;  // where a fault in the handler of a system call leads
    bool progressed = true;
    std::optional<std::uint64_t> spin_expected_at;  // counted in advances
    long sleeps = 0;
    bool measuring_gap = false;
    std::int64_t left_at_cpu_ns = 0;
    std::uint64_t calls_at_long_gap = 0;
    long exit_word = 0;  // the address that the kernel clears when the thread ends
    // Set while the child of vfork or posix_spawn runs in this thread's memory.
    bool lent_to_child = false;
    // Set once it has a child that shares its memory but is not simulated, as leak checkers do.
    bool has_unseen_child = false;

    // It runs from the cache, or is in a call that came from there. Signals then wait for a block's edge.
    bool is_counted = false;
    bool runs_native_handler = false;
    // Set by a leap that made a count wrong, and cleared by anything that could have ended the loop.
    bool owes_laps = false;
    bool was_secluded = false;
    Time delayed_until{};    // the latest turn that began later than the one before it ended
    Time only_laps_until{};  // it was woken to go round a loop that changes nothing for good
    LatestCall latest_call;
    std::optional<Time> frozen_clock;
    // Set while the mask of a call such as ppoll is kept for the handler that has ended it.
    std::optional<std::uint64_t> mask_after_handler;
};

inline thread_local OwnThread thread;

inline Time& now() {
    return thread.slot->clock;
}

// Counts a voluntary context switch.
inline void note_sleep() {
    ++thread.sleeps;
    process.sleeps.fetch_add(1, std::memory_order_relaxed);
}

inline std::uint32_t slot_index(const protocol::Slot& slot) {
    return static_cast<std::uint32_t>(&slot - process.block->slots.data());
}

// Returns null if the process has too many threads.
protocol::Slot* claim_slot();

// Makes `slot` the calling thread's, and waits for its first turn.
void begin_thread(protocol::Slot& slot);

// Brackets whatever touches the clock or the baton. Signals that arrive meanwhile are handled at its end,
// so no handler runs without the baton, or inside a provider's lock.
class Hook {
public:
    Hook();
    ~Hook();
    Hook(const Hook&) = delete;
    Hook& operator=(const Hook&) = delete;
};

// Hands the baton over with a request, and returns with the baton and the answer.
const protocol::Reply& ask(protocol::Request request);
const protocol::Reply& ask(protocol::Call call, std::initializer_list<std::int64_t> arguments = {},
                           Time until = never);

// Has the journal read at once. Unlike ask() it changes nothing else, as a trace fills the journal sooner.
void flush_journal();

// Hands the baton over for good.
void take_leave(protocol::Call call, std::int64_t argument);

void set_request_text(std::string_view text);

// Lets everything happen that could have changed this thread's memory by now.
inline void catch_up() {
    if (now() > thread.slot->horizon.load(std::memory_order_relaxed)) {
        ask(protocol::Call::sync);
    }
}

// Lets everything happen that is due by now, as is needed before a call into the real kernel.
inline void catch_up_fully() {
    if (now() > thread.slot->io_horizon.load(std::memory_order_relaxed)) {
        ask(protocol::Call::sync);
    }
}

// Sets one of the flags of `process` that decide how far its threads may run.
inline void narrow_horizons(bool& flag) {
    if (!std::exchange(flag, true) && thread.is_counted) {
        const Hook hook;
        ask(protocol::Call::sync);
    }
}

// Tells the simulator, if anyone is waiting, that a descriptor may have become ready.
void notify_io(bool has_closed = false);

std::int64_t real_cpu_ns();

}  // namespace hcasim::preload
