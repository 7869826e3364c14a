#include "host/preload/counted/parking.h"

#include <algorithm>
#include <utility>

#include "host/preload/activity.h"
#include "host/preload/cache/mappings.h"
#include "host/preload/counted/counted_thread.h"
#include "host/preload/counted/seclusion.h"
#include "host/preload/spin.h"
#include "host/preload/thread.h"

namespace hcasim::preload {
namespace {

using namespace std::chrono_literals;

CountedThread* parked_threads = nullptr;
std::uint64_t parkings = 0;
thread_local Time spinning_since{};

template <class Condition>
bool unlist_if(Condition holds) {
    bool found = false;
    for (CountedThread** link = &parked_threads; *link != nullptr;) {
        if (holds(**link)) {
            *link = (*link)->next;
            found = true;
        } else {
            link = &(*link)->next;
        }
    }
    return found;
}

bool has_changed(const LapFinder& laps) {
    return std::any_of(laps.words().begin(), laps.words().end(),
                       [](const WatchedWord& word) { return word.has_changed(); });
}

// Neighbouring words share a range until all fit. A needless wake moves no time.
void publish_words(const LapFinder& laps, protocol::Slot& slot) {
    for (std::uint64_t gap = 64;; gap *= 8) {
        std::size_t count = 0;
        for (const WatchedWord& word : laps.words()) {
            if (count == 0 || word.address > slot.ranges[count - 1].end + gap) {
                if (++count > slot.ranges.size()) {
                    break;
                }
                slot.ranges[count - 1].begin = word.address;
            }
            slot.ranges[count - 1].end = word.address + sizeof word.value;
        }
        if (count <= slot.ranges.size()) {
            slot.range_count = static_cast<std::uint32_t>(count);
            return;
        }
    }
}

bool reads_shared_memory(const LapFinder& laps) {
    std::uint64_t private_until = 0;
    for (const WatchedWord& word : laps.words()) {
        if (word.address >= private_until) {
            const MappedRange* mapping = mapping_at(word.address);
            if (mapping == nullptr || mapping->is_shared) {
                return true;
            }
            private_until = mapping->end;
        }
    }
    return false;
}

// A loop that `is_visible` must go round while a neighbour runs, who may be waiting for a moment in its lap.
std::uint32_t prepare_to_park(bool is_visible) {
    LapFinder& laps = counted_thread->laps;
    end_seclusion();
    laps.keep_words_of_lap();
    publish_words(laps, *thread.slot);
    // Only the threads of this process compare the words. Any other's turn may have changed them.
    const bool minds_neighbours = is_visible || reads_shared_memory(laps);
    return laps.lap().wakers | protocol::wake_on_watched | (minds_neighbours ? protocol::wake_on_memory : 0U);
}

void sleep_watching(std::uint32_t wakers, Time until, Time waited = {}) {
    const Hook hook;
    protocol::Request request;
    request.call = protocol::Call::wait;
    request.wakers = wakers;
    request.until = until;
    request.stretch = waited;
    counted_thread->slot = thread.slot;
    thread.slot->is_disturbed = 0;
    counted_thread->next = std::exchange(parked_threads, counted_thread);
    ++parkings;
    ask(request);
    // A store is noticed some time after it was made: on average, half of its way to this core is then behind
    // it.
    now() += thread.slot->is_disturbed != 0 ? settings().costs.cache_transfer / 2 : Time{};
    unlist_if([](const CountedThread& one) { return &one == counted_thread; });
}

// Sets the clock to the start of the first lap that reads the news after it has come. That lap may have begun
// a little before now, but does nothing until then that anyone could notice.
void rejoin_laps(Time parked_at, Time length) {
    const LapFinder& laps = counted_thread->laps;
    Time news_read = laps.lap().first_look;
    for (const WatchedWord& word : laps.words()) {
        news_read = word.has_changed() ? std::min(news_read, word.first_read) : news_read;
    }
    if (thread.deferred_signals != 0) {
        news_read = Time{};
    }
    const Time missed = now() - std::min(news_read, length) - parked_at;
    now() = parked_at + (std::max(missed, Time{}) + length - Time{1}) / length * length;
}

}  // namespace

void park_repeating_loop() {
    const LapFinder& laps = counted_thread->laps;
    const bool is_visible = laps.lap().is_visible();
    const std::uint32_t wakers = prepare_to_park(is_visible);
    const Time parked_at = now();
    const Time length = parked_at - laps.lap().began;
    const bool only_loads = laps.lap().wakers == 0;
    if (only_loads && now() > thread.only_laps_until) {
        made_progress();
        spinning_since = now();
    }
    // The bound is for a store that we cannot see coming, as from a process outside the run.
    const Time longest_patience = (wakers & protocol::wake_on_io) != 0 ? Time{10ms} : Time{1s};
    thread.slot->is_disturbed = 0;
    while (!has_changed(laps) && thread.deferred_signals == 0 && thread.slot->is_disturbed == 0) {
        const Time waited = only_loads ? now() - spinning_since : time_spent_looking();
        const Time until = now() + std::clamp<Time>(waited, 1ms, longest_patience);
        sleep_watching(wakers, until, waited);
        if (!only_loads || (is_visible && now() < until)) {
            break;
        }
    }
    rejoin_laps(parked_at, length);
    spent(ThreadState::waiting, parked_at);
    // Two such loops would otherwise keep waking each other.
    constexpr int laps_to_park_again = 64;
    const bool has_news = has_changed(laps) || thread.deferred_signals != 0 || thread.slot->is_disturbed != 0;
    thread.only_laps_until = is_visible && !has_news ? now() + laps_to_park_again * length : Time{};
}

void park_clock_loop(Time stride) {
    const std::uint32_t wakers = prepare_to_park(counted_thread->laps.lap().takes_lock);
    if (!has_changed(counted_thread->laps)) {
        sleep_watching(wakers | protocol::wake_on_completion, now() + stride);
    }
}

bool park_counting_loop(Time stride) {
    const std::uint32_t wakers = prepare_to_park(counted_thread->laps.lap().takes_lock);
    const Time until = now() + stride;
    if (!has_changed(counted_thread->laps)) {
        sleep_watching(wakers, until);
    }
    return now() >= until;
}

std::uint64_t count_of_parkings() {
    return parkings;
}

bool has_parked_threads() {
    return parked_threads != nullptr;
}

bool mark_disturbed_threads() {
    return unlist_if([](CountedThread& other) {
        if (&other == counted_thread || !has_changed(other.laps)) {
            return false;
        }
        other.slot->is_disturbed = 1;
        return true;
    });
}

void wake_parked_threads() {
    unlist_if([](CountedThread& other) {
        other.slot->is_disturbed = 1;
        return true;
    });
}

void forget_parked_threads() {
    parked_threads = nullptr;
}

}  // namespace hcasim::preload
