#include "host/preload/spin.h"

#include <algorithm>

#include "host/preload/activity.h"
#include "host/preload/thread.h"

namespace hcasim::preload {
namespace {

using namespace std::chrono_literals;

// An unbroken series of looks that found nothing. A lap ends each time the first subject comes round.
struct Streak {
    std::uintptr_t first_subject = 0;
    std::uint32_t wakers = 0;
    Time began{};
    std::uint64_t laps = 0;
    std::uint64_t laps_since_change = 0;
    std::uint64_t looks_in_lap = 0;
    std::uint64_t longest_lap = 4;
    bool reads_clock = false;
    bool timed_out_parked = false;
    bool has_leapt = false;  // since memory last changed
    int times_woken = 0;
};

// What the thread's earlier streaks have shown about its loops.
struct Habits {
    std::uint64_t laps_before_parking = 2;
    // A loop that counts its polls is followed this far. One that has waited before is skipped much sooner.
    std::uint64_t laps_before_skipping = 100'000;
    // A poller is woken for each packet of a long message, in case it also watches the buffer, until it shows
    // otherwise.
    bool has_slept_through_payload = false;
    bool has_watched_memory = false;
};
constexpr std::uint64_t laps_of_a_known_wait = 200;
constexpr std::uint64_t most_laps_before_parking = 4096;

struct ClockSpin {
    std::uint64_t reads = 0;
    Time began{};
};

thread_local Streak streak;
thread_local Habits habits;
thread_local ClockSpin clock_spin;

// How far one lap may leap. A loop that reads the clock has a deadline, which it must not miss by much.
Time stride() {
    const Time spun = now() - streak.began;
    const Time wanted = streak.reads_clock ? spun / 128 : spun / 8 + 10us;
    return std::min(wanted, std::clamp<Time>(spun / 4096, 50us, 10ms));
}

void show_streak() {
    protocol::Idling& idling = thread.slot->idling;
    const Time spun = streak.reads_clock ? Time{} : now() - streak.began;
    const bool has_aged =
        spun >= protocol::long_spin && spun / protocol::long_spin != idling.spun / protocol::long_spin;
    idling.subject = streak.first_subject;
    idling.wakers = streak.wakers;
    idling.spun = spun;
    // With nothing else to run, the simulator would never hear of this thread again.
    if (has_aged) {
        ask(protocol::Call::sync);
    }
}

void park_streak() {
    protocol::Request request;
    request.call = protocol::Call::wait;
    request.wakers = streak.wakers;
    request.until = now() + stride();
    constexpr std::int64_t no_word = 1;
    request.arguments[0] = habits.has_slept_through_payload && !habits.has_watched_memory &&
                                   (streak.wakers & protocol::wake_on_memory) == 0
                               ? no_word
                               : 0;
    ask(request);
    streak.times_woken += now() < request.until ? 1 : 0;
    streak.timed_out_parked = now() >= request.until && !streak.reads_clock;
}

}  // namespace

void before_look(std::uint32_t wakers) {
    thread.latest_call.looked_at = now();
    const protocol::Slot& slot = *thread.slot;
    const auto& memory_horizon = thread.is_counted ? slot.poll_horizon : slot.horizon;
    if (is_on_trial() ||
        now() <= ((wakers & protocol::wake_on_io) != 0 ? slot.io_horizon : memory_horizon).load()) {
        return;
    }
    // The baton has to go anyway, so this is the moment when parking costs nothing.
    if (!thread.is_counted && streak.laps >= habits.laps_before_parking && has_looked_since_change()) {
        park_streak();
    } else {
        ask(protocol::Call::sync);
    }
}

void looked_in_vain(std::uintptr_t subject, std::uint32_t wakers) {
    spent(ThreadState::waiting, thread.latest_call.looked_at);
    clock_spin = {};
    if (streak.wakers == 0) {
        streak.first_subject = subject;
        streak.began = now();
    }
    streak.wakers |= wakers | protocol::wake_on_completion;
    thread.latest_call.wakers = wakers | protocol::wake_on_completion;
    if (subject != streak.first_subject) {
        // The first subject may not belong to the loop at all, so try another, and give it longer.
        if (++streak.looks_in_lap > streak.longest_lap) {
            streak.first_subject = subject;
            streak.looks_in_lap = 0;
            streak.longest_lap *= 2;
        }
        return;
    }
    streak.looks_in_lap = 0;
    ++streak.laps;
    ++streak.laps_since_change;
    show_streak();
    if (!thread.is_counted && !is_on_trial() &&
        streak.laps > (streak.reads_clock ? laps_of_a_known_wait : habits.laps_before_skipping)) {
        const Time horizon = (looks_at_kernel() ? thread.slot->io_horizon : thread.slot->horizon).load();
        now() = std::max(now(), std::min(now() + stride(), horizon + Time{1}));
        streak.has_leapt = true;
        spent(ThreadState::waiting, thread.latest_call.looked_at);
    }
}

void looked_and_found() {
    if (streak.laps > laps_of_a_known_wait) {
        habits.laps_before_skipping = laps_of_a_known_wait;
    }
    habits.has_slept_through_payload = habits.has_slept_through_payload || streak.times_woken > 8;
    streak = {};
    thread.owes_laps = false;
    made_progress();
}

void made_progress() {
    // The loop gave up by itself, so it was not a wait, and parking delayed it.
    if (streak.timed_out_parked || (streak.has_leapt && !streak.reads_clock)) {
        admit(protocol::Doubt::skipped_laps);
    }
    if (streak.timed_out_parked) {
        habits.laps_before_parking = std::min(streak.laps * 2, most_laps_before_parking);
    }
    habits.has_watched_memory =
        habits.has_watched_memory || streak.times_woken > 0 || streak.timed_out_parked;
    protocol::Idling& idling = thread.slot->idling;
    idling = {idling.advances + 1, idling.system_call, idling.first_argument, 0, 0, {}, {}};
    streak = {};
    clock_spin = {};
    thread.latest_call = {};
    thread.only_laps_until = {};
    thread.progressed = true;
}

Time read_clock(Time cost) {
    constexpr std::uint64_t exact_reads = 2048;
    if (clock_spin.reads++ == 0) {
        clock_spin.began = now();
    }
    streak.reads_clock = streak.wakers != 0;
    thread.latest_call.has_read_clock = true;
    // A long spin on the clock alone takes longer steps, and may see memory a little late.
    const Time spun =
        !thread.is_counted && clock_spin.reads > exact_reads ? now() - clock_spin.began : Time{};
    if (thread.is_counted) {
        catch_up();
    } else if (streak.wakers == 0 || clock_spin.reads > 4) {
        thread.progressed = true;
        const Time overrun = now() - thread.slot->horizon.load(std::memory_order_relaxed);
        if (overrun > spun / 32 && ask(protocol::Call::sync).changed != 0 && spun > Time{}) {
            admit(protocol::Doubt::late_store);
        }
    }
    const Time shown = thread.frozen_clock.value_or(now());
    now() += std::max(cost, std::min<Time>(spun / 1024, 1us));
    return shown;
}

bool is_spinning() {
    return streak.wakers != 0;
}

bool looks_at_kernel() {
    return (streak.wakers & protocol::wake_on_io) != 0;
}

Time time_spent_looking() {
    return now() - streak.began;
}

bool has_looked_since_change() {
    return streak.laps_since_change >= 2;
}

bool is_on_trial() {
    return now() < thread.slot->idling.followed_until;
}

void restart_laps() {
    thread.owes_laps = false;
    streak.has_leapt = false;
    streak.laps_since_change = 0;
}

}  // namespace hcasim::preload
