#include "host/preload/baton.h"

#include <linux/futex.h>

#include <array>
#include <cerrno>
#include <climits>
#include <ctime>

#include "host/preload/process.h"
#include "host/preload/syscall.h"

namespace hcasim::preload {
namespace {

// A thread cannot afford to read a clock, which would trap. These come to some 30 us, 50 us and 1 ms.
constexpr int most_pauses = 1500;
constexpr int most_yields_in_the_way = 60;
constexpr int most_yields = 1500;
constexpr int most_yields_for_errand = 100;

constexpr int most_turns_misplaced = 12;

thread_local int turns_misplaced = 0;

bool has_turn(const protocol::Slot& slot) {
    return slot.turn.load(std::memory_order_acquire) == protocol::Turn::thread;
}

// The affinity is put back at once, so that it binds neither this thread nor its children.
void move(bool onto, std::int32_t cpu) {
    std::array<std::uint64_t, 16> allowed{};
    if (cpu < 0 || cpu >= 64 * static_cast<int>(allowed.size()) ||
        failed(raw(SYS_sched_getaffinity, 0, sizeof allowed, allowed.data()))) {
        return;
    }
    const std::uint64_t bit = std::uint64_t{1} << cpu % 64;
    auto wanted = onto ? decltype(allowed){} : allowed;
    wanted[cpu / 64] = allowed[cpu / 64] & (onto ? bit : ~bit);
    if (!failed(raw(SYS_sched_setaffinity, 0, sizeof wanted, wanted.data()))) {
        raw(SYS_sched_setaffinity, 0, sizeof allowed, allowed.data());
    }
}

// The kernel cannot know that the simulator takes every other turn. Spinning needs the two apart. On a loaded
// host they are better together, where one hands its time slice to the other.
void choose_cpu(protocol::Waiting manner) {
    const std::int32_t simulator = process.bell->simulator_cpu.load(std::memory_order_relaxed);
    const bool is_apart = host_cpu() != simulator;
    const bool is_misplaced = manner == (is_apart ? protocol::Waiting::sleep : protocol::Waiting::spin);
    turns_misplaced = is_misplaced ? turns_misplaced + 1 : 0;
    if (turns_misplaced > most_turns_misplaced) {
        turns_misplaced = 0;
        move(is_apart, simulator);
    }
}

bool is_in_the_way(const protocol::BellPage& bell, protocol::Slot& slot) {
    const std::int32_t cpu = host_cpu();
    if (slot.host_cpu.load(std::memory_order_relaxed) != cpu) {
        slot.host_cpu.store(cpu, std::memory_order_relaxed);
    }
    const protocol::Runner next = bell.next_runner.load(std::memory_order_relaxed);
    return may_share_cpu(cpu, bell.simulator_cpu.load(std::memory_order_relaxed)) ||
           (next.ticket != slot.ticket && may_share_cpu(cpu, next.cpu));
}

// Stays until the next turn is given, to whichever thread. Returns false if that one had to be woken.
bool stay_for_errand(protocol::Slot& slot, protocol::Waiting manner) {
    protocol::BellPage& bell = *process.bell;
    bell.errand.store(protocol::BellPage::offer);
    int pauses = manner == protocol::Waiting::spin ? most_pauses : 0;
    for (int yields = 0; yields < most_yields_for_errand && !has_turn(slot) && !is_in_the_way(bell, slot) &&
                         bell.errand.load(std::memory_order_relaxed) == protocol::BellPage::offer;) {
        if (pauses-- > 0) {
            relax_cpu();
        } else {
            ++yields;
            raw(SYS_sched_yield);
        }
    }
    const std::uint32_t sleeper = bell.errand.exchange(0);
    if (sleeper == 0 || sleeper == protocol::BellPage::offer) {
        return true;
    }
    raw(SYS_futex, &bell.futex_of(sleeper), FUTEX_WAKE, INT_MAX);
    return false;
}

void await_closely(protocol::Slot& slot, protocol::Waiting manner) {
    const protocol::BellPage& bell = *process.bell;
    int pauses = manner == protocol::Waiting::spin ? most_pauses : 0;
    for (int yields = 0; yields < most_yields && !has_turn(slot);) {
        const bool must_make_way = is_in_the_way(bell, slot);
        if (!must_make_way && pauses > 0) {
            --pauses;
            relax_cpu();
        } else {
            yields += must_make_way ? most_yields / most_yields_in_the_way : 1;
            raw(SYS_sched_yield);
        }
    }
}

}  // namespace

void await_turn(protocol::Slot& slot) {
    const std::uint32_t written = slot.journal_written.load(std::memory_order_relaxed);
    const protocol::Waiting manner = process.bell->waiting.load(std::memory_order_relaxed);
    choose_cpu(manner);
    if (manner != protocol::Waiting::sleep && stay_for_errand(slot, manner) && slot.runs_often != 0) {
        await_closely(slot, manner);
    }
    if (has_turn(slot)) {
        slot.prefetch(written);
        return;
    }
    const std::uint32_t name = slot.ticket + 1;
    std::atomic<std::uint32_t>& futex = process.bell->futex_of(name);
    slot.asleep.store(name);
    for (std::uint32_t seen = futex.load(); slot.turn.load() != protocol::Turn::thread; seen = futex.load()) {
        const timespec patience{1, 0};
        if (raw(SYS_futex, &futex, FUTEX_WAIT, seen, &patience) == -ETIMEDOUT &&
            raw(SYS_kill, settings().simulator, 0) == -ESRCH) {
            die("the simulator is gone");
        }
    }
    slot.asleep.store(0, std::memory_order_relaxed);
}

void hand_over(protocol::Slot& slot) {
    slot.turn.store(protocol::Turn::simulator);
    if (slot.watched.load() == 0) {
        ring_bell();
    }
}

void ring_bell() {
    process.bell->rings.fetch_add(1);
    if (process.bell->simulator_asleep.load() != 0) {
        raw(SYS_futex, &process.bell->rings, FUTEX_WAKE, 1);
    }
}

}  // namespace hcasim::preload
