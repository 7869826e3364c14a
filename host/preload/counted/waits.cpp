#include "host/preload/counted/waits.h"

#include <algorithm>
#include <utility>

#include "host/preload/activity.h"
#include "host/preload/counted/counted_thread.h"
#include "host/preload/counted/parking.h"
#include "host/preload/counted/seclusion.h"
#include "host/preload/counted/stretch.h"
#include "host/preload/spin.h"
#include "host/preload/thread.h"

namespace hcasim::preload {
namespace {

using namespace std::chrono_literals;

// Following a block takes some fifty times as long as running it. These keep that to a tenth of the time.
constexpr std::uint32_t shortest_search = 32;
constexpr std::uint32_t longest_search = 1 << 16;
constexpr Time first_search_delay = 40ns;
constexpr Time rest_for_each_block = 500ns;
constexpr std::uint32_t blocks_for_each_turn = 16;

constexpr std::uint64_t reads_before_leaping = 1 << 16;
constexpr std::uint64_t looks_before_leaping = 1'000'000;
// Several such loops at once are dearer, as each needs the baton again and again.
constexpr std::uint64_t turns_before_leaping = 20'000;
// With more between its looks, a loop is doing work.
constexpr Time longest_idle_lap = 2us;
constexpr Time longest_gap_in_wait = 50us;
constexpr Time least_worth_parking = 4us;
constexpr int most_frozen_reads = 16;

// A thread that keeps posting is followed in vain after each post, so its searches start later and later.
constexpr int vain_searches_of_grace = 4;
constexpr int most_doublings_of_delay = 5;

thread_local int frozen_reads = 0;
thread_local int searches_since_parking = 0;

void search_soon() {
    const int doublings = std::max(searches_since_parking - vain_searches_of_grace, 0);
    stretch.next_search = now() + first_search_delay * (1 << doublings);
    stretch.next_search_turn = stretch.turns + 2;
}

void plan_next_search() {
    stretch.search_blocks = std::min(2 * stretch.search_blocks, longest_search);
    stretch.next_search = now() + stretch.search_blocks * rest_for_each_block;
    stretch.next_search_turn = stretch.turns + stretch.search_blocks / blocks_for_each_turn;
}

// A loop may have a deadline, which it must not miss by much. Among many loops, each gets a little more.
Time clock_stride() {
    const Time in_loop = now() - stretch.clock_loop_began;
    return std::max(std::min<Time>({(now() - stretch.began) / 1024, in_loop / 128, 1us}), in_loop / 4096);
}

Time polling_stride() {
    return std::min<Time>((now() - stretch.began) / 4096, 10ms);
}

bool may_clock_loop_leap() {
    return stretch.even_reads > reads_before_leaping && stretch.clock_loop_began != stretch.latest_clock_read;
}

bool may_polling_loop_leap() {
    return (stretch.looks > looks_before_leaping ||
            (stretch.turns > turns_before_leaping && stretch.looks > stretch.turns)) &&
           (now() - stretch.began - stretch.leapt) / stretch.looks < longest_idle_lap && !is_on_trial();
}

// Up to the horizon nothing can happen. Beyond it, the loop has to say what it watches, and be parked.
Time leap(Time stride) {
    const protocol::Slot& slot = *thread.slot;
    const auto& memory_horizon = is_spinning() && !is_secluded() ? slot.poll_horizon : slot.block_horizon;
    const Time room = (looks_at_kernel() ? slot.io_horizon : memory_horizon).load() - now();
    if (stride > room && stride >= least_worth_parking) {
        stretch.next_search = now();
        return {};
    }
    const Time length = std::max(std::min(stride, room), Time{});
    now() += length;
    stretch.leapt += length;
    spent(ThreadState::waiting, now() - length);
    return length;
}

void note_look(const LatestCall& call) {
    if (stretch.looks++ == 0) {
        stretch.search_blocks = shortest_search;
        stretch.next_search = now();
    } else if (stretch.looks == looks_before_leaping) {
        stretch.next_search = now();
    }
    if (counted_thread->laps.is_following()) {
        counted_thread->laps.note_look(call.wakers, call.looked_at);
    } else if (stretch.polls_and_counts && has_looked_since_change() && may_polling_loop_leap()) {
        thread.owes_laps = leap(polling_stride()) > Time{} || thread.owes_laps;
    }
    stretch.latest_look = now();
}

void note_clock_read() {
    const Time lap = now() - stretch.latest_clock_read;
    if (std::exchange(stretch.clock_lap, lap) != lap) {
        stretch.clock_loop_began = now();
    } else if (++stretch.even_reads == reads_before_leaping) {
        stretch.search_blocks = 2 * shortest_search;
        search_soon();
    }
    stretch.latest_clock_read = now();
    ++stretch.reads_in_turn;
    if (counted_thread->laps.is_following()) {
        counted_thread->laps.note_clock_read();
        if (thread.frozen_clock && (++frozen_reads > most_frozen_reads || !may_clock_loop_leap())) {
            abandon_search();
        }
    } else if (lap == stretch.harmless_clock_lap && may_clock_loop_leap() && stretch.reads_in_turn > 2) {
        leap(clock_stride());
        stretch.latest_look = stretch.latest_clock_read = now();
    }
}

void begin_search() {
    searches_since_parking =
        std::min(searches_since_parking + 1, vain_searches_of_grace + most_doublings_of_delay);
    counted_thread->laps.start(stretch.search_blocks, now());
    // If the loop then comes round, it keeps nothing but the time, and a leap leaves no count wrong.
    if (may_clock_loop_leap() && now() - stretch.latest_clock_read < stretch.clock_lap &&
        !stretch.polls_and_counts) {
        thread.frozen_clock = now();
        frozen_reads = 0;
    }
}

void come_back_from_parking(Time parked_at) {
    const Time away = now() - parked_at;
    searches_since_parking = 0;
    stretch.leapt += away;
    stretch.latest_look += away;
    stretch.latest_clock_read += away;
    stretch.next_search = now() + first_search_delay;
}

void sit_out_lap() {
    const LoopLap& lap = counted_thread->laps.lap();
    const bool was_frozen = std::exchange(thread.frozen_clock, {}).has_value();
    const Time parked_at = now();
    if (!lap.reads_clock) {
        park_repeating_loop();
        come_back_from_parking(parked_at);
    } else if (was_frozen) {
        stretch.harmless_clock_lap = stretch.clock_lap;
        if (clock_stride() >= least_worth_parking) {
            park_clock_loop(clock_stride());
            come_back_from_parking(parked_at);
        }
        counted_thread->laps.stop();
        stretch.next_search = never;
        stretch.next_search_turn = stretch.turns + turns_before_leaping;
    } else {
        // It came round only because its clock is a coarse one.
        abandon_search();
    }
}

// What it looked at may have changed since, it has lost time waiting for its core, or a thread that has just
// parked has yet to be shown all of the lap.
bool is_spoilt(const LoopLap& lap) {
    if (std::exchange(stretch.parkings, count_of_parkings()) != count_of_parkings()) {
        stretch.latest_parking = now();
    }
    return (lap.wakers != 0 && !has_looked_since_change()) || thread.delayed_until > lap.began ||
           (lap.is_visible() && stretch.latest_parking > lap.began);
}

// The loop polls, and never comes round, but has touched the same words for a long lap.
bool is_counting_polls(const LapFinder& laps) {
    const LoopLap& lap = laps.lap();
    return laps.is_lap_over() && lap.blocks >= shortest_search / 2 && lap.first_look != never &&
           !lap.has_new_words && !lap.has_unknown_accesses && !thread.frozen_clock &&
           has_looked_since_change() && may_polling_loop_leap();
}

void sit_out_stride() {
    const Time parked_at = now();
    stretch.polls_and_counts = true;
    if (polling_stride() < least_worth_parking) {
        abandon_search();
        return;
    }
    thread.owes_laps = park_counting_loop(polling_stride());
    come_back_from_parking(parked_at);
    stretch.next_search = never;
}

}  // namespace

void admit_owed_laps() {
    if (std::exchange(thread.owes_laps, false)) {
        admit(protocol::Doubt::skipped_laps);
    }
}

void renew_stretch() {
    if (is_spinning() && now() - stretch.latest_look > longest_gap_in_wait) {
        made_progress();
    }
    if (stretch.advances == thread.slot->idling.advances && stretch.search_blocks != 0) {
        return;
    }
    abandon_search();
    admit_owed_laps();
    stretch = {};
    stretch.advances = thread.slot->idling.advances;
    stretch.began = stretch.latest_look = now();
    stretch.search_blocks = shortest_search;
    search_soon();
}

void note_call() {
    const LatestCall call = std::exchange(thread.latest_call, {});
    if (call.wakers != 0) {
        note_look(call);
    } else if (call.has_read_clock) {
        note_clock_read();
    } else {
        abandon_search();
    }
}

void abandon_search() {
    if (counted_thread->laps.is_following()) {
        counted_thread->laps.stop();
        plan_next_search();
    }
    thread.frozen_clock.reset();
}

void look_for_wait(const ProgramFrame& frame, Tariff tariff, bool is_charged) {
    LapFinder& laps = counted_thread->laps;
    if (!laps.is_following()) {
        thread.frozen_clock.reset();
        if (now() >= stretch.next_search || stretch.turns >= stretch.next_search_turn) {
            begin_search();
            plan_next_search();
        }
    } else if (is_charged) {
        return;
    } else if (is_counting_polls(laps)) {
        sit_out_stride();
    } else if (laps.has_come_round(frame, tariff, now(), is_spoilt(laps.lap()))) {
        sit_out_lap();
    }
}

}  // namespace hcasim::preload
